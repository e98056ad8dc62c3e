#include "engine/lifecycle/transitions.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/model/annotations.h"
#include "engine/model/limits.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

std::int32_t capped(std::int64_t count) {
  return static_cast<std::int32_t>(
      std::min<std::int64_t>(count, std::numeric_limits<std::int32_t>::max()));
}

bool covers(const CheckRule& rule, const Text& flavor) {
  return rule.on_flavors.empty() || std::ranges::count(rule.on_flavors, flavor) > 0;
}

// Before a reservation, only the checks that will apply whichever flavor is chosen.
bool applies_to(const CheckRule& rule, const Object& unit, const ClusterQueueSpec& queue) {
  if (const Box<Admission>& admission = status_of(unit).admission) {
    return std::ranges::any_of(admission->pod_set_assignments, [&](const PodSetAssignment& given) {
      return std::ranges::any_of(given.flavors,
                                 [&](const Label& flavor) { return covers(rule, flavor.value); });
    });
  }
  return std::ranges::all_of(queue.resource_groups, [&](const ResourceGroup& group) {
    return std::ranges::all_of(
        group.flavors, [&](const FlavorQuotas& flavor) { return covers(rule, flavor.name); });
  });
}

std::vector<Text> applicable_checks(const Object& unit, const ClusterQueueSpec& queue) {
  std::vector<Text> names;
  if (!queue.admission_checks_strategy) return names;
  for (const CheckRule& rule : queue.admission_checks_strategy->admission_checks) {
    if (applies_to(rule, unit, queue)) names.push_back(rule.name);
  }
  std::ranges::sort(names);
  return names;
}

void reset_checks(UnitStatus& status, const Text& why, Timestamp now) {
  for (CheckState& check : status.admission_checks.edit()) {
    if (check.state == CheckVerdict::Pending) continue;
    CheckState fresh{check.name, CheckVerdict::Pending, now,
                     fmt::format("Reset to Pending after eviction: {}", why)};
    fresh.requeue_after_seconds = check.requeue_after_seconds;
    if (check.state == CheckVerdict::Retry) {
      fresh.retry_count = capped(std::int64_t{check.retry_count.value_or(0)} + 1);
    }
    check = std::move(fresh);
  }
}

// Evictions after which the engine says when the unit may queue again.
bool is_requeued_later(std::string_view why) {
  return why == reason::pods_ready_timeout || why == reason::admission_check ||
         why == reason::claim_expired || why == reason::cluster_queue_stopped ||
         why == reason::local_queue_stopped || why.starts_with(reason::deactivated);
}

void accumulate_execution_time(Object& unit, const Object& before, Timestamp now) {
  const std::optional<Timestamp> since = running_since(before);
  if (!since) return;
  const Duration spent = std::max(now - *since, Duration::zero());
  auto& total = edit_status_of(unit).accumulated_past_execution_time_seconds;
  total = capped(total.value_or(0) + spent / std::chrono::seconds(1));
}

Why why_released(const Object& unit) {
  const Condition* evicted = find_true(status_of(unit).conditions, condition::evicted);
  if (evicted == nullptr) return {"Released", "The reservation was given back"};
  return {evicted->reason, evicted->message};
}

const Why& no_reservation() {
  static const Why why{reason::no_reservation, "The workload has no reservation"};
  return why;
}

}  // namespace

bool is_engine_condition(std::string_view type) {
  return type == condition::quota_reserved || type == condition::admitted ||
         type == condition::evicted || type == condition::preempted || type == condition::finished;
}

void set_unit_condition(Object& unit, std::string_view type, bool status, Why why, Timestamp now) {
  set_condition(edit_status_of(unit).conditions,
                {type, status ? Truth::True : Truth::False, std::move(why.reason),
                 cut_to(std::move(why.message), limits::condition_message_bytes_max), now,
                 unit.metadata().generation});
}

Text cut_to(Text text, std::size_t bytes_max) {
  const std::string_view bytes = text;
  if (bytes.size() <= bytes_max) return text;
  while (bytes_max > 0 && (static_cast<unsigned char>(bytes[bytes_max]) & 0xC0U) == 0x80U) {
    --bytes_max;
  }
  return bytes.substr(0, bytes_max);
}

Result<> require_whole(const Text& message) {
  if (message.size() <= limits::condition_message_bytes_max) return {};
  return invalid("message", fmt::format("has {} bytes; the limit is {}", message.size(),
                                        limits::condition_message_bytes_max));
}

bool are_checks_in_sync(const Object& unit, const ClusterQueueSpec& queue) {
  return std::ranges::equal(status_of(unit).admission_checks, applicable_checks(unit, queue), {},
                            &CheckState::name);
}

bool sync_checks(Object& unit, const ClusterQueueSpec& queue, Timestamp now) {
  if (are_checks_in_sync(unit, queue)) return false;
  List<CheckState> checks;
  for (const Text& name : applicable_checks(unit, queue)) {
    const CheckState* known = find_named(status_of(unit).admission_checks, name);
    checks.push_back(known != nullptr ? *known : CheckState{name, CheckVerdict::Pending, now});
  }
  edit_status_of(unit).admission_checks = std::move(checks);
  return true;
}

bool are_checks_ready(const Object& unit) {
  return std::ranges::all_of(status_of(unit).admission_checks, [](const CheckState& check) {
    return check.state == CheckVerdict::Ready;
  });
}

Cause reserve(Object& unit, Admission admission, const ClusterQueueSpec& queue, Moment moment) {
  UnitStatus& status = edit_status_of(unit);
  status.conditions.reserve(2);
  if (!shows(unit, condition::quota_reserved)) {
    const std::string message = "Quota reserved in ClusterQueue " + admission.cluster_queue.str();
    set_unit_condition(unit, condition::quota_reserved, true, {condition::quota_reserved, message},
                       moment.time);
  }
  for (const std::string_view type : {condition::evicted, condition::preempted}) {
    if (const Condition* earlier = find_true(status.conditions, type)) {
      set_unit_condition(unit, type, false,
                         {condition::quota_reserved, "Previously: " + earlier->message.str()},
                         moment.time);
    }
  }
  status.admission = std::move(admission);
  status.hold = {};
  status.resource_requests = {};
  status.epoch = status.reserved_at = moment.revision;
  status.requeued_at = {};
  status.counts_until_release = true;

  sync_checks(unit, queue, moment.time);
  if (are_checks_ready(unit)) {
    admit(unit, moment.time);
    return Cause::Admitted;
  }
  set_unit_condition(unit, condition::admitted, false,
                     {reason::unsatisfied_checks, "The workload has not all checks ready"},
                     moment.time);
  return Cause::Reserved;
}

void admit(Object& unit, Timestamp now) {
  static const Why admitted{condition::admitted, "The workload is admitted"};
  set_unit_condition(unit, condition::admitted, true, admitted, now);
}

void show_waiting(Object& unit, Why why, const ResourceSettings& settings, Timestamp now) {
  UnitStatus& status = edit_status_of(unit);
  status.conditions.reserve(2);
  set_unit_condition(unit, condition::quota_reserved, false, std::move(why), now);
  set_unit_condition(unit, condition::admitted, false, no_reservation(), now);
  status.resource_requests = {};
  for (const PodSetDemand& own : demand_of(unit, settings)) {
    PodSetRequest& request = status.resource_requests.push_back({own.pod_set->name});
    for (const ResourceAmount& per_pod : own.per_pod) {
      if (per_pod.name == pods_resource) continue;
      request.resources.push_back({per_pod.name, saturating_multiply(per_pod.amount, own.count)});
    }
  }
}

void evict(Object& unit, const Eviction& eviction, Moment moment) {
  set_unit_condition(unit, condition::evicted, true, eviction.why, moment.time);
  count_eviction(unit, eviction.counted_as.empty() ? eviction.why.reason : eviction.counted_as,
                 eviction.underlying_cause);
  UnitStatus& status = edit_status_of(unit);
  reset_checks(status, eviction.why.reason, moment.time);
  if (eviction.to_the_back) status.requeued_at = moment.revision;
}

Eviction deactivation() { return {{reason::deactivated, "The workload is deactivated"}}; }

void count_eviction(Object& unit, const Text& reason, const Text& underlying_cause) {
  List<EvictionCount>& evictions = edit_status_of(unit).evictions;
  for (EvictionCount& counted : evictions.edit()) {
    if (counted.reason != reason || counted.underlying_cause != underlying_cause) continue;
    counted.count = capped(std::int64_t{counted.count} + 1);
    return;
  }
  if (evictions.size() < limits::eviction_counts_max) {
    evictions.push_back({reason, underlying_cause, 1});
  }
}

void release(Object& unit, Timestamp now) {
  const Why why = why_released(unit);
  end_run(unit, unit, now);
  set_unit_condition(unit, condition::requeued, !is_requeued_later(why.reason), why, now);
}

void end_run(Object& unit, const Object& before, Timestamp now) {
  const Why why = why_released(before);
  // A unit that ran out of time starts from zero if it is resumed.
  const bool counts = !why.reason.view().ends_with(reason::execution_time_exceeded) &&
                      !is_finished(before) &&
                      status_of(unit).accumulated_past_execution_time_seconds ==
                          status_of(before).accumulated_past_execution_time_seconds;
  if (counts) accumulate_execution_time(unit, before, now);
  drop_reservation(unit, {reason::pending_evaluation, why.message}, now);
}

void drop_reservation(Object& unit, Why why, Timestamp now) {
  UnitStatus& status = edit_status_of(unit);
  status.admission = {};
  if (status.claim && !status.claim->from_submission) status.claim = {};
  const auto is_false = [&](std::string_view type) {
    const Condition* found = find_condition(status.conditions, type);
    return found != nullptr && found->status == Truth::False;
  };
  if (!is_false(condition::quota_reserved)) {
    set_unit_condition(unit, condition::quota_reserved, false, std::move(why), now);
  }
  set_unit_condition(unit, condition::admitted, false, no_reservation(), now);
}

void delay_requeue(Object& unit, Timestamp until) {
  std::optional<Timestamp>& requeue_at = edit_status_of(unit).requeue_state.edit().requeue_at;
  requeue_at = std::max(requeue_at.value_or(until), until);
}

void close_out(Object& unit) {
  UnitStatus& status = edit_status_of(unit);
  status.hold = {};
  status.claim = {};
  status.has_preempted = false;
}

void finish(Object& unit, Why why, Timestamp now) {
  set_unit_condition(unit, condition::finished, true, std::move(why), now);
  close_out(unit);
}

void follow_with_queuing(Object& unit, bool removed, Timestamp now) {
  if (!spec_of(unit).queuing_condition || is_finished(unit)) return;
  const bool dequeued = removed || is_admitted(unit);
  const std::string_view why = dequeued ? "JobDequeued" : "JobEnqueued";
  Conditions& conditions = edit_status_of(unit).conditions;
  const Condition* shown = find_true(conditions, condition::queuing);
  if (shown != nullptr && shown->reason == why) return;

  const Timestamp since = shown != nullptr ? shown->last_transition_time : now;
  const Text* kind = find_label(unit.metadata().annotations, annotation::job_kind);
  const std::string message =
      fmt::format("Job {}/{}/{} is {}.", kind != nullptr ? kind->view() : info(Kind::Unit).name,
                  unit.key().ns, unit.key().name,
                  dequeued ? "being dequeued and waiting for reconciling"
                           : "queuing and waiting for being scheduled");
  // KubeDL reads a job's state from its last condition.
  remove_condition(conditions, condition::queuing);
  set_unit_condition(unit, condition::queuing, true, {why, message}, since);
}

}  // namespace sluice
