#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/command/output.h"

// The parts of a report for people, as `describe` and `explain` print it.
namespace sluice::cli {

using Row = std::vector<std::string>;

inline constexpr std::size_t section_indent = 2;

// Lines of "Name: value". One without a value is left out.
class Facts {
 public:
  void add(std::string_view name, std::string_view value);
  void add_time(std::string_view name, std::optional<Timestamp> time);
  void print_all() { table_.print_rows(); }

 private:
  Table table_{{"", ""}};
};

// Prints nothing if there are no rows.
void print_section(std::string_view title, Row headings, const std::vector<Row>& rows);

}  // namespace sluice::cli
