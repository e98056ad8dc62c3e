#include "engine/books/victim_index.h"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

VictimOrder victim_order_of(const Object& unit) {
  const UnitStatus& status = status_of(unit);
  return {priority_of(unit), status.hold ? status.hold->taken_at : status.reserved_at,
          unit.metadata().created_at};
}

}  // namespace

bool VictimIndex::add(const Object& unit, Amount amount) {
  if (!units_.insert({victim_order_of(unit), &unit}).second) return false;
  if (keeps_by_local_queue_) by_local_queue_[local_queue_of(unit)][victim_order_of(unit)] = &unit;
  amount_max_ = units_.size() == 1 ? amount : std::max(amount_max_, amount);
  Level& level = levels_[priority_of(unit)];
  ++level.count;
  level.total += amount;
  level.position_max = std::max(level.position_max, order_of(unit).position);
  return true;
}

bool VictimIndex::remove(const Object& unit, Amount amount) {
  if (units_.erase(victim_order_of(unit)) == 0) return false;
  if (keeps_by_local_queue_) {
    const auto part = by_local_queue_.find(local_queue_of(unit));
    part->second.erase(victim_order_of(unit));
    if (part->second.empty()) by_local_queue_.erase(part);
  }
  const auto level = levels_.find(priority_of(unit));
  level->second.total -= amount;
  if (--level->second.count == 0) levels_.erase(level);
  return true;
}

void VictimIndex::keep_by_local_queue(bool keep) {
  if (std::exchange(keeps_by_local_queue_, keep) == keep) return;
  by_local_queue_.clear();
  if (!keep) return;
  for (const auto& entry : units_) by_local_queue_[local_queue_of(*entry.second)].insert(entry);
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
