#include "engine/books/victim_index.h"

#include <algorithm>

namespace sluice {
namespace {

VictimOrder victim_order_of(const Object& unit) {
  return {priority_of(unit), status_of(unit).reserved_at, unit.metadata().created_at};
}

}  // namespace

bool VictimIndex::add(const Object& unit, Amount amount) {
  if (!units_.insert({victim_order_of(unit), &unit}).second) return false;
  Level& level = levels_[priority_of(unit)];
  ++level.count;
  level.total += amount;
  level.position_max = std::max(level.position_max, order_of(unit).position);
  return true;
}

bool VictimIndex::remove(const Object& unit, Amount amount) {
  if (units_.erase(victim_order_of(unit)) == 0) return false;
  const auto level = levels_.find(priority_of(unit));
  level->second.total -= amount;
  if (--level->second.count == 0) levels_.erase(level);
  return true;
}

std::int64_t VictimIndex::priority_end(const Reach& reach) const {
  if (!reach.newer_than) return reach.priority;
  const auto equals = levels_.find(static_cast<std::int32_t>(reach.priority));
  const bool has_newer = equals != levels_.end() && equals->second.position_max > *reach.newer_than;
  return reach.priority + (has_newer ? 1 : 0);
}

Load VictimIndex::freeable(const Reach& reach, Load enough) const {
  const std::int64_t end = priority_end(reach);
  Load sum = 0;
  for (const auto& [priority, level] : levels_) {
    if (priority >= end || sum >= enough) break;
    sum += level.total;
  }
  return sum;
}

}  // namespace sluice
