#include "tools/cli/columns.h"

#include <fmt/core.h>

#include "storage/codec/json/columns.h"

namespace sluice::cli {

std::vector<Cell> cells_of(const Object& object, Timestamp now) {
  std::vector<Cell> cells;
  for (const codec::Column& column : codec::columns_of(object.kind())) {
    if (column.cli.name.empty()) continue;
    cells.push_back({column.cli.name, column.cell({object, now}).text().str(), column.cli.wide});
  }
  return cells;
}

std::string explanation(const Object& unit) {
  const Condition* why = codec::informative_condition(unit);
  if (why == nullptr) return "";
  return fmt::format("{}{}{}", why->reason.view(), why->message.empty() ? "" : ": ",
                     why->message.view());
}

std::string standing(const Object& unit) {
  const std::string why = explanation(unit);
  return fmt::format("{}{}", to_string(phase_of(unit)),
                     why.empty() ? "" : fmt::format(" ({})", why));
}

std::string standing(const Explanation& told) {
  if (told.phase == Phase::Admitted) return std::string(to_string(told.phase));
  return fmt::format("{} ({}: {})", to_string(told.phase), told.reason, told.message);
}

ResourceUsage usage_of(const List<FlavorUsage>& usage, const Text& flavor, const Text& resource) {
  const FlavorUsage* of_flavor = find_named(usage, flavor);
  const ResourceUsage* found =
      of_flavor == nullptr ? nullptr : find_named(of_flavor->resources, resource);
  return found == nullptr ? ResourceUsage{} : *found;
}

}  // namespace sluice::cli
