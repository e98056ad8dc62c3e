#include "tools/command/output.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "engine/model/syntax.h"

namespace sluice {
namespace {

[[noreturn]] void end_for_lost_output() {
  const int cause = errno;
  if (cause == EPIPE) {
    std::signal(SIGPIPE, SIG_DFL);
    std::raise(SIGPIPE);
  }
  std::fprintf(stderr, "sluice: cannot write the output: %s\n",
               std::generic_category().message(cause).c_str());
  std::_Exit(1);
}

std::size_t character_count(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](unsigned char c) { return (c & 0xc0U) != 0x80; });
}

}  // namespace

Option output_option(Format& format, const std::vector<Format>& allowed) {
  static constexpr std::array all_names{"table", "wide", "json", "jsonl", "yaml", "name"};
  std::vector<std::string_view> names(allowed.size());
  std::ranges::transform(allowed, names.begin(),
                         [](Format one) { return all_names.at(static_cast<std::size_t>(one)); });
  return {"-o,--output", "FORMAT", "One of: " + join({names.begin(), names.end()}, ", "),
          [&format, allowed, names](std::string_view word) {
            return choose(word, names).map([&](std::size_t at) { format = allowed[at]; });
          }};
}

void print(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, stdout) != 1)
    end_for_lost_output();
}

void flush_output() {
  if (std::fflush(stdout) != 0) end_for_lost_output();
}

void print_line(std::string_view text) { print(printable(text) + '\n'); }

void report(std::string_view text) {
  flush_output();  // Keeps the order where both streams go to one place.
  std::fputs((printable(text) + '\n').c_str(), stderr);
}

bool stderr_is_terminal() { return isatty(STDERR_FILENO) == 1; }

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  std::string text = std::to_string(count).append(" ").append(noun);
  if (count == 1 || (noun.ends_with('s') && !noun.ends_with("ss"))) return text;
  return text + (noun.ends_with("ss") ? "es" : "s");
}

Table::Table(std::vector<std::string> headings, std::size_t indent)
    : widths_(headings.size()), indent_(indent) {
  if (!std::ranges::all_of(headings, &std::string::empty)) add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = cell.empty() ? "-" : printable(cell);
  widen(cells);
  rows_.push_back(std::move(cells));
}

void Table::widen(const std::vector<std::string>& cells) {
  for (std::size_t column = 0; column < cells.size(); ++column) {
    widths_.at(column) = std::max(widths_.at(column), character_count(cells[column]));
  }
}

void Table::print_rows() {
  constexpr std::size_t gap = 2;
  for (const std::vector<std::string>& row : rows_) {
    std::string line;
    std::size_t padding = indent_;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line.append(padding, ' ').append(row[column]);
      padding = widths_[column] - character_count(row[column]) + gap;
    }
    print(line + '\n');
  }
  rows_.clear();
}

}  // namespace sluice
