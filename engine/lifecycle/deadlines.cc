#include "engine/lifecycle/deadlines.h"

#include <algorithm>

#include "engine/admission/consumption.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

constexpr Duration event_lifetime = std::chrono::hours(1);
constexpr Duration first_time_to_claim = std::chrono::seconds(15);
constexpr std::int32_t time_to_claim_doublings_max = 4;

// A command that met no worker is admitted again only once a worker has answered. Each try gets
// longer, or one that is always too slow, as on an overloaded machine, would never start it.
Duration time_to_claim(const UnitStatus& status) {
  for (const EvictionCount& evictions : status.evictions) {
    if (evictions.reason != reason::no_worker) continue;
    return first_time_to_claim * (1 << std::clamp(evictions.count, 0, time_to_claim_doublings_max));
  }
  return first_time_to_claim;
}

std::optional<Timestamp> pods_ready_deadline(const Object& unit, Timestamp started,
                                             const PodsReadySettings& settings) {
  if (shows(unit, condition::pods_ready)) return std::nullopt;
  if (!awaits_recovery(unit)) return started + settings.timeout;
  const Duration timeout = settings.recovery_timeout.value_or(settings.timeout);
  if (timeout == Duration::zero()) return std::nullopt;
  // A failure that is left over from an earlier admission must not end this one at once.
  const Condition& ready = *find_condition(status_of(unit).conditions, condition::pods_ready);
  return std::max(ready.last_transition_time, started) + timeout;
}

void add_reserved_deadlines(const Object& unit, Books& books, Now now, Deadlines& deadlines) {
  const UnitStatus& status = status_of(unit);
  const ClusterQueueBook& queue = *books.cluster_queue_of(unit);
  const auto add = [&](DeadlineKind kind, Timestamp time) {
    deadlines.push_back(Deadline::at(kind, time, now));
  };
  const Condition* evicted = find_true(status.conditions, condition::evicted);
  // A claim's own lease bounds the wait for its holder.
  std::optional<Duration> grace = status.claim ? std::nullopt : queue.release_deadline;
  if (queue.max_grace) grace = std::min(grace.value_or(*queue.max_grace), *queue.max_grace);
  if (evicted != nullptr && grace) {
    add(DeadlineKind::ReleaseDeadline, evicted->last_transition_time + *grace);
  }
  // As with a lease, a server that starts gives the worker all of that time.
  if (is_claimable(unit) && is_detached_command(unit)) {
    deadlines.push_back({DeadlineKind::FirstClaim,
                         static_cast<std::int64_t>(number(status.reserved_at)),
                         time_to_claim(status)});
  }
  const Condition* admitted = find_true(status.conditions, condition::admitted);
  if (admitted == nullptr || evicted != nullptr) return;

  if (queue.minimum_run_time) {
    add(DeadlineKind::MinimumRunTime, admitted->last_transition_time + *queue.minimum_run_time);
  }
  const std::optional<Timestamp> started = running_since(unit);
  if (!started) return;
  if (const auto& limit = spec_of(unit).maximum_execution_time_seconds) {
    const std::int32_t used = status.accumulated_past_execution_time_seconds.value_or(0);
    add(DeadlineKind::ExecutionTime, *started + std::chrono::seconds(*limit - used));
  }
  if (const Box<PodsReadySettings>& settings = books.settings().wait_for_pods_ready) {
    if (const auto time = pods_ready_deadline(unit, *started, *settings)) {
      add(DeadlineKind::PodsReady, *time);
    }
  }
}

// A client's clock may be wrong, but a unit did not finish before it was created or admitted.
// If those lie in the future, our own clock has been set back, and they say nothing.
Timestamp finish_time(const Object& unit, Timestamp now) {
  const Conditions& conditions = status_of(unit).conditions;
  Timestamp time = find_condition(conditions, condition::finished)->last_transition_time;
  const auto not_before = [&](Timestamp earlier) {
    if (earlier <= now) time = std::max(time, earlier);
  };
  not_before(unit.metadata().creation_time);
  not_before(progress_of(status_of(unit)).undeleted_at.value_or(time));
  if (const Condition* admitted = find_condition(conditions, condition::admitted)) {
    not_before(admitted->last_transition_time);
  }
  return time;
}

Deadlines unit_deadlines(const Object& unit, Books& books, Now now) {
  const UnitStatus& status = status_of(unit);
  if (is_finished(unit)) {
    const std::optional<Duration>& keep = books.settings().keep_finished;
    if (!keep) return {};
    return {Deadline::at(DeadlineKind::Retention, finish_time(unit, now.wall) + *keep, now)};
  }
  Deadlines deadlines;
  if (status.claim) deadlines.push_back(full_lease(unit));
  if (is_delayed(unit)) {
    deadlines.push_back(Deadline::at(DeadlineKind::Start, earliest_start(unit), now));
  }
  if (status.admission) add_reserved_deadlines(unit, books, now, deadlines);
  if (status.requeue_state && status.requeue_state->requeue_at) {
    deadlines.push_back(
        Deadline::at(DeadlineKind::Requeue, *status.requeue_state->requeue_at, now));
  }
  return deadlines;
}

// Sampling stops once nothing runs and the consumption has decayed to nothing.
Deadlines local_queue_deadlines(const Object& queue, Books& books, Now now) {
  const Box<AdmissionFairSharingSettings>& settings = books.settings().admission_fair_sharing;
  const LocalQueueBook& book = *books.forest().find_local_queue(queue.key());
  if (!settings) return {};
  const Consumption* stored = consumption_of(book);
  if (stored == nullptr) return {Deadline::at(DeadlineKind::Sampling, now.wall, now)};
  if (book.counts.admitted == 0 && stored->consumed_resources.empty()) return {};
  return {Deadline::at(DeadlineKind::Sampling,
                       stored->last_update + settings->usage_sampling_interval, now)};
}

}  // namespace

Deadlines deadlines_of(const Object& object, Books& books, Now now) {
  static_assert(kinds_with_rules == 11, "a new kind may need a case here");
  switch (object.kind()) {
    case Kind::Unit:
      return unit_deadlines(object, books, now);
    case Kind::LocalQueue:
      return local_queue_deadlines(object, books, now);
    case Kind::Event:
      return {Deadline::at(DeadlineKind::Retention,
                           object.metadata().creation_time + event_lifetime, now)};
    default:
      return {};
  }
}

Revision claimed_at(const Object& unit) {
  const UnitStatus& status = status_of(unit);
  return status.claim->from_submission ? unit.metadata().created_at : status.epoch;
}

// No stored time bounds a lease, so a claim that is first seen at a start gets all of it.
Deadline full_lease(const Object& unit) {
  return {DeadlineKind::Lease, static_cast<std::int64_t>(number(claimed_at(unit))),
          status_of(unit).claim->lease};
}

bool awaits_recovery(const Object& unit) {
  const Condition* ready = find_condition(status_of(unit).conditions, condition::pods_ready);
  return ready != nullptr && ready->reason == reason::wait_for_recovery;
}

}  // namespace sluice
