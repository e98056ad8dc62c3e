#include "engine/books/unit_state.h"

#include <algorithm>

#include "engine/books/missing_worker.h"
#include "engine/model/annotations.h"
#include "engine/model/reasons.h"

namespace sluice {

std::optional<Timestamp> finished_at(const UnitStatus& status) {
  const Condition* finished = find_true(status.conditions, condition::finished);
  if (finished == nullptr) return std::nullopt;
  const Condition* admitted = find_condition(status.conditions, condition::admitted);
  return std::max({finished->last_transition_time,
                   admitted != nullptr ? admitted->last_transition_time : Timestamp::min(),
                   progress_of(status).undeleted_at.value_or(Timestamp::min())});
}

Timestamp earliest_start(const Object& unit) {
  const StartRule& start = *spec_of(unit).start;
  const Timestamp after_delay = unit.metadata().creation_time + start.delay.value_or(Duration());
  return std::max(after_delay, start.not_before.value_or(after_delay));
}

bool was_preempted(const Object& unit) {
  const Condition* evicted = find_true(status_of(unit).conditions, condition::evicted);
  return evicted != nullptr && evicted->reason == reason::preempted;
}

bool is_gated(const Object& unit) {
  const Text* gates = find_label(unit.metadata().annotations, annotation::gated_by);
  return gates != nullptr && !gates->empty();
}

bool is_on_hold(const Object& unit) {
  const Condition* reserved = find_condition(status_of(unit).conditions, condition::quota_reserved);
  return reserved != nullptr && reserved->reason == reason::on_hold;
}

bool is_queued(const Object& unit) {
  return is_pending(unit) && spec_of(unit).active && !is_gated(unit) && !is_on_hold(unit) &&
         !shows(unit, condition::waiting_for_replacement_pods) && !awaits_dependencies(unit) &&
         !awaits_worker(unit);
}

bool is_ready(const Object& unit) {
  if (!is_queued(unit) || is_delayed(unit)) return false;
  // A timer removes requeue_at when it is due, so that readiness needs no clock.
  const UnitStatus& status = status_of(unit);
  if (status.requeue_state && status.requeue_state->requeue_at) return false;
  const Condition* requeued = find_condition(status.conditions, condition::requeued);
  return requeued == nullptr || requeued->status != Truth::False;
}

bool is_claimable(const Object& unit) {
  const UnitSpec& spec = spec_of(unit);
  return spec.claim_policy && spec.active && !status_of(unit).claim && is_reserved(unit) &&
         is_admitted(unit) && !is_evicted(unit) && !unit.metadata().deletion_time;
}

bool is_detached_command(const Object& unit) {
  return find_label(unit.metadata().annotations, annotation::command) != nullptr;
}

bool has_met_no_worker(const Object& unit) {
  const Condition* missing = find_true(status_of(unit).conditions, condition::worker_missing);
  return missing != nullptr && missing->reason == reason::no_worker && is_detached_command(unit);
}

std::optional<Timestamp> running_since(const Object& unit) {
  const UnitStatus& status = status_of(unit);
  const Condition* admitted = find_true(status.conditions, condition::admitted);
  if (admitted == nullptr || (spec_of(unit).claim_policy && !status.claim)) return std::nullopt;
  return std::max(admitted->last_transition_time, status.claim ? status.claim->since : Timestamp{});
}

Duration declared_time(const Object& unit) {
  if (const auto& limit = spec_of(unit).maximum_execution_time_seconds) {
    const std::int64_t used = status_of(unit).accumulated_past_execution_time_seconds.value_or(0);
    return std::chrono::seconds(std::max<std::int64_t>(0, *limit - used));
  }
  const Text* expected = find_label(unit.metadata().annotations, annotation::expected_duration);
  return expected != nullptr ? parse_duration(*expected).value_or(no_declared_time)
                             : no_declared_time;
}

bool has_check_in(const Object& unit, CheckVerdict state) {
  return std::ranges::any_of(status_of(unit).admission_checks,
                             [&](const CheckState& check) { return check.state == state; });
}

bool has_failed_check(const Object& unit) {
  return has_check_in(unit, CheckVerdict::Retry) || has_check_in(unit, CheckVerdict::Rejected);
}

bool has_request_above_limit(const Object& unit) {
  return std::ranges::any_of(spec_of(unit).pod_sets,
                             [](const PodSet& pod_set) { return pod_set.pod.request_above_limit; });
}

QueueOrder order_of(const Object& unit) {
  return {priority_of(unit), std::max(arrival_of(unit), status_of(unit).requeued_at)};
}

std::int32_t pods_left(const Object& unit, const PodSet& pod_set) {
  const ReclaimablePods* done = find_named(status_of(unit).reclaimable_pods, pod_set.name);
  return std::max(0, pod_set.count - (done != nullptr ? done->count : 0));
}

Charge charge_of(const Object& unit, const Admission& admission) {
  Charge charge;
  for (const PodSetAssignment& assignment : admission.pod_set_assignments) {
    const PodSet* pod_set = find_named(spec_of(unit).pod_sets, assignment.name);
    if (pod_set == nullptr || pod_set->spot) continue;
    const std::int32_t assigned = assignment.count.value_or(pod_set->count);
    const std::int32_t left = pods_left(unit, *pod_set);
    for (const ResourceAmount& used : assignment.resource_usage) {
      const Text* flavor = find_label(assignment.flavors, used.name);
      if (flavor == nullptr) continue;
      // Devices stay the unit's until its release, and so does their quota.
      const bool shrinks =
          left < assigned && std::ranges::none_of(admission.devices, [&](const DeviceGrant& grant) {
            return grant.flavor == *flavor && grant.resource == used.name;
          });
      const Amount amount = shrinks ? used.amount / assigned * left : used.amount;
      Pair pair{*flavor, used.name};
      auto* known = std::ranges::find(charge, pair, &PairAmount::pair);
      if (known == charge.end()) {
        charge.push_back({std::move(pair), amount});
      } else {
        known->amount = saturating_add(known->amount, amount);
      }
    }
  }
  return charge;
}

}  // namespace sluice
