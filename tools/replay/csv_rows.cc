#include "tools/replay/csv_rows.h"

#include <algorithm>
#include <array>

#include "engine/model/syntax.h"

namespace sluice::replay {
namespace {

// Spreadsheets also pad with no-break spaces.
std::string_view without_padding(std::string_view text) {
  constexpr std::string_view no_break = "\u00a0";
  for (text = trim(text);; text = trim(text)) {
    if (take_prefix(text, no_break)) continue;
    if (!text.ends_with(no_break)) return text;
    text.remove_suffix(no_break.size());
  }
}

}  // namespace

Result<CsvRows::Cells> CsvRows::next() {
  Cells cells;
  while (cells.empty() && !rest_.empty()) {
    row_line_ = line_;
    do {
      const Result<std::string> cell = take_cell();
      SLUICE_TRY(cell);
      cells.emplace_back(without_padding(*cell));
    } while (take_prefix(rest_, {&separator_, 1}));
    take_prefix(rest_, "\n");
    ++line_;
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
  }
  return cells;
}

Result<std::string> CsvRows::take_cell() {
  while (take_prefix(rest_, " ")) continue;
  if (!take_prefix(rest_, "\"")) return std::string(take_plain());
  std::string cell;
  while (true) {
    const std::size_t end = rest_.find('"');
    if (end == std::string_view::npos) return fail(Code::Malformed, "a quote is not closed");
    cell += rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    if (!take_prefix(rest_, "\"")) break;
    cell += '"';
  }
  line_ += std::ranges::count(cell, '\n');
  if (!trim(take_plain()).empty()) return fail(Code::Malformed, "text follows a closing quote");
  return cell;
}

std::string_view CsvRows::take_plain() {
  const std::array ends{separator_, '\n'};
  const std::string_view text = rest_.substr(0, rest_.find_first_of({ends.data(), ends.size()}));
  rest_.remove_prefix(text.size());
  return text;
}

}  // namespace sluice::replay
