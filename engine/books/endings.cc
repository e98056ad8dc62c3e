#include "engine/books/endings.h"

#include <algorithm>

namespace sluice {

PlannedEnd planned_end(const Object& unit) {
  const UnitStatus& status = status_of(unit);
  PlannedEnd end{Timestamp::max(), status.admission ? status.reserved_at : status.hold->taken_at,
                 unit.metadata().created_at};
  // The time counts from the reservation. If a wait for checks or for a worker extended it, each
  // unit that passes a plan could make room in time for the next.
  Timestamp start = status.admission ? Timestamp() : status.hold->since;
  if (const Condition* reserved = find_true(status.conditions, condition::quota_reserved)) {
    start = reserved->last_transition_time;
  }
  if (const Duration time = declared_time(unit); time != no_declared_time) end.time = start + time;
  const Condition* evicted = find_true(status.conditions, condition::evicted);
  if (status.admission && evicted != nullptr) {
    end.time = std::min(end.time, evicted->last_transition_time);
  }
  return end;
}

void Endings::add(const Object& unit, const Needs& needs) {
  const PlannedEnd end = planned_end(unit);
  if (needs_.try_emplace(end, needs).second) count_if_ended(end, needs, -1);
}

void Endings::remove(const Object& unit) {
  const auto found = needs_.find(planned_end(unit));
  if (found == needs_.end()) return;
  count_if_ended(found->first, found->second, 1);
  needs_.erase(found);
}

void Endings::count_if_ended(const PlannedEnd& end, const Needs& needs, int sign) {
  for (const UsageKind picture : {UsageKind::Foreseen, UsageKind::AtPlan}) {
    if (end <= place_in(picture)) add_usage(needs, picture, sign);
  }
}

std::optional<PlannedEnd> Endings::last_ended(UsageKind picture) const {
  const auto next = first_running(picture);
  return next != needs_.begin() ? std::optional(std::prev(next)->first) : std::nullopt;
}

std::optional<PlannedEnd> Endings::next_to_end(UsageKind picture) const {
  const auto next = first_running(picture);
  return next != needs_.end() ? std::optional(next->first) : std::nullopt;
}

void Endings::end_next(UsageKind picture) {
  const auto next = first_running(picture);
  add_usage(next->second, picture, -1);
  place_in(picture) = next->first;
}

void Endings::bring_back_last(UsageKind picture) {
  const auto last = std::prev(first_running(picture));
  add_usage(last->second, picture, 1);
  place_in(picture) = last != needs_.begin() ? std::prev(last)->first : PlannedEnd();
}

}  // namespace sluice
