#include "tools/cli/sections.h"

#include <fmt/core.h>

namespace sluice::cli {

void Facts::add(std::string_view name, std::string_view value) {
  if (!value.empty()) table_.add({fmt::format("{}:", name), std::string(value)});
}

void Facts::add_time(std::string_view name, std::optional<Timestamp> time) {
  if (time) add(name, format_timestamp(*time));
}

void print_section(std::string_view title, Row headings, const std::vector<Row>& rows) {
  if (rows.empty()) return;
  print("\n");
  print_line(fmt::format("{}:", title));
  Table table(std::move(headings), section_indent);
  for (const Row& row : rows) table.add(row);
  table.print_rows();
}

}  // namespace sluice::cli
