#include "net/service/stats/waits.h"

#include <algorithm>

#include "engine/books/unit_state.h"
#include "engine/model/reasons.h"

namespace sluice::service {
namespace {

// The count that a queued unit is in, or null.
std::int64_t PendingExceptions::*pending_exception_of(const Object& unit, const Condition& why,
                                                      bool ready) {
  if (why.reason == reason::waiting_for_quota) return nullptr;
  if (!ready || has_failed_check(unit) || why.reason == reason::misconfigured) {
    return &PendingExceptions::inadmissible;
  }
  const bool is_active = why.reason == reason::waiting_for_victims ||
                         why.reason == reason::waiting_for_pods_ready ||
                         why.reason == reason::pending_evaluation;
  return is_active ? &PendingExceptions::active : nullptr;
}

}  // namespace

Timestamp waiting_since(const Object& unit) {
  Timestamp since = unit.metadata().creation_time;
  if (const Condition* requeued = find_true(conditions_of(unit), condition::requeued)) {
    since = std::max(since, requeued->last_transition_time);
    // Requeued stays true through a second preemption, and so keeps the time of the first.
    if (const Condition* admitted = find_condition(conditions_of(unit), condition::admitted)) {
      since = std::max(since, admitted->last_transition_time);
    }
  }
  return since;
}

void Waits::count(const Object& unit, int sign) {
  const UnitStatus& status = status_of(unit);
  if (status.admission) return;
  const Condition* why = find_condition(status.conditions, condition::quota_reserved);
  if (why == nullptr || !is_queued(unit)) return;

  if (last_used_ == nullptr || last_used_->first.name != spec_of(unit).queue_name ||
      last_used_->first.ns != unit.key().ns) {
    last_used_ = &*queues_.try_emplace(local_queue_of(unit)).first;
  }
  QueueWaits& waits = last_used_->second;
  const bool ready = is_ready(unit);
  if (const auto exception = pending_exception_of(unit, *why, ready)) {
    waits.exceptions.*exception += sign;
  }
  if (ready) {
    const Timestamp since =
        std::max(waiting_since(unit), spec_of(unit).start ? earliest_start(unit) : Timestamp());
    const auto second =
        waits.ready_since.try_emplace(std::chrono::floor<std::chrono::seconds>(since)).first;
    if ((second->second += sign) == 0) waits.ready_since.erase(second);
  }
  if ((waits.units += sign) == 0) queues_.erase(Key(std::exchange(last_used_, nullptr)->first));
}

void Waits::clear() {
  queues_.clear();
  last_used_ = nullptr;
}

}  // namespace sluice::service
