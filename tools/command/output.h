#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "tools/command/command.h"

// Data goes to stdout; progress and errors go to stderr.
namespace sluice {

enum class Format : std::uint8_t { Table, Wide, Json, JsonLines, Yaml, Name };

// -o, --output: "table", "wide", "json", "jsonl", "yaml" and "name", or those that are allowed.
Option output_option(Format& format, const std::vector<Format>& allowed);

// Writes the bytes to stdout, buffered. If that fails the program ends, as other tools do: silently
// by SIGPIPE if the reader has gone, else with a message and exit code 1.
void print(std::string_view bytes);
void flush_output();
// These add the line's end, and make the text printable.
void print_line(std::string_view text);
void report(std::string_view text);  // To stderr.

bool stderr_is_terminal();

std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string counted(std::uint64_t count, std::string_view noun);  // "1 object", "2 objects"

// Aligned columns. Cells are made printable, and an empty one shows as "-".
class Table {
 public:
  explicit Table(std::vector<std::string> headings, std::size_t indent = 0);

  void add(std::vector<std::string> cells);           // At most one for each heading.
  void widen(const std::vector<std::string>& cells);  // Makes room for such a row.
  // Prints the rows since the last call, the first time under their headings. Columns only widen,
  // so a long table can be printed in parts. Empty headings are not printed.
  void print_rows();

 private:
  std::vector<std::vector<std::string>> rows_;
  std::vector<std::size_t> widths_;
  std::size_t indent_;
};

}  // namespace sluice
