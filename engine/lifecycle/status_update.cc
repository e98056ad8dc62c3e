#include "engine/lifecycle/status_update.h"

#include "engine/admission/requested.h"
#include "engine/lifecycle/transitions.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

// The Kubernetes API shows whole seconds, and writing a time back as read is no change.
void keep_precision(Timestamp& written, Timestamp stored) {
  using std::chrono::seconds;
  if (std::chrono::floor<seconds>(written) == std::chrono::floor<seconds>(stored)) written = stored;
}

// The stored conditions in their order, as written unless `keeps` says otherwise, then the new
// ones. `keeps(stored, written or null)` is true for one that the client may not change or remove.
template <class Keeps>
Conditions merged(const Conditions& stored, const Conditions& written, Timestamp now, Keeps keeps) {
  Conditions result;
  result.reserve(std::max(stored.size(), written.size()));
  const auto add = [&](Condition condition, const Condition* old) {
    Timestamp& time = condition.last_transition_time;
    const bool same_status = old != nullptr && old->status == condition.status;
    if (time == Timestamp{}) time = same_status ? old->last_transition_time : now;
    if (same_status) keep_precision(time, old->last_transition_time);
    result.push_back(std::move(condition));
  };
  for (const Condition& old : stored) {
    const Condition* fresh = find_condition(written, old.type);
    if (keeps(old, fresh)) {
      result.push_back(old);
    } else if (fresh != nullptr) {
      add(*fresh, &old);
    }
  }
  // A type that is written twice is kept twice, for validation to refuse.
  for (const Condition& fresh : written) {
    if (find_condition(stored, fresh.type) == nullptr ||
        find_condition(written, fresh.type) != &fresh) {
      add(fresh, nullptr);
    }
  }
  return result;
}

void carry_over(const Object& before, UnitStatus& status, Timestamp now) {
  const UnitStatus& was = status_of(before);
  status.hold = was.hold;
  status.claim = was.claim;
  status.progress = was.progress;
  status.epoch = was.epoch;
  status.reserved_at = was.reserved_at;
  status.requeued_at = was.requeued_at;
  status.has_preempted = was.has_preempted;
  status.counts_until_release = was.counts_until_release;

  // An older client leaves out the devices, and a count that is the pod set's.
  if (was.admission && status.admission && status.admission != was.admission) {
    status.admission.edit().devices = was.admission->devices;
    for (PodSetAssignment& assigned : status.admission.edit().pod_set_assignments.edit()) {
      const PodSet* pod_set = find_named(spec_of(before).pod_sets, assigned.name);
      if (!assigned.count && pod_set != nullptr) assigned.count = pod_set->count;
    }
  }
  if (status.admission_checks != was.admission_checks) {
    for (CheckState& check : status.admission_checks.edit()) {
      const CheckState* old = find_named(was.admission_checks, check.name);
      const bool same_state = old != nullptr && old->state == check.state;
      Timestamp& time = check.last_transition_time;
      if (time == Timestamp{}) time = same_state ? old->last_transition_time : now;
      if (same_state) keep_precision(time, old->last_transition_time);
    }
  }
  if (status.requeue_state && status.requeue_state->requeue_at && was.requeue_state &&
      was.requeue_state->requeue_at) {
    keep_precision(*status.requeue_state.edit().requeue_at, *was.requeue_state->requeue_at);
  }
}

bool is_fixed(const Object& before, const UnitStatus& written, const Condition& stored) {
  if (stored.type == condition::queuing) return spec_of(before).queuing_condition;
  // The admission decides whether a unit is reserved, and a reservation ends an eviction.
  if (stored.type == condition::quota_reserved || stored.type == condition::admitted) {
    return status_of(before).admission && written.admission;
  }
  return is_engine_condition(stored.type) && stored.status == Truth::True;
}

void merge_unit_conditions(const Object& before, UnitStatus& status, Timestamp now) {
  const auto keeps = [&](const Condition& stored, const Condition* written) {
    return (written == nullptr && is_engine_condition(stored.type)) ||
           is_fixed(before, status, stored);
  };
  status.conditions = merged(status_of(before).conditions, status.conditions, now, keeps);
}

Result<Cause> complete_reservation(Draft& draft, const Object& before, Object& after) {
  if (is_finished(after)) return invalid("status.admission", "cannot be set on a finished unit");
  if (is_delayed(before) || awaits_dependencies(before)) {
    return invalid("status.admission", "cannot be set before spec.start is met");
  }
  Result<Admission> admission = grant_requested(draft.books(), before, *status_of(after).admission);
  SLUICE_TRY(admission);
  const ClusterQueueSpec& queue = draft.books().cluster_queue_of(before)->spec();
  return reserve(after, std::move(*admission), queue, draft.moment());
}

}  // namespace

Result<Cause> complete_unit_status(Draft& draft, const Object& before, Object& after) {
  const UnitStatus& was = status_of(before);
  UnitStatus& status = edit_status_of(after);
  const Timestamp now = draft.now().wall;
  const Condition* finished = find_condition(status.conditions, condition::finished);
  if (is_finished(before) && finished != nullptr && finished->status != Truth::True) {
    return invalid("status.conditions", "Finished cannot be taken back; submit a new unit");
  }
  carry_over(before, status, now);
  merge_unit_conditions(before, status, now);

  if (!was.admission && status.admission) return complete_reservation(draft, before, after);
  Cause cause = Cause::Updated;
  if (const Condition* evicted = find_true(status.conditions, condition::evicted);
      evicted != nullptr && !is_evicted(before) && !is_finished(before)) {
    SLUICE_TRY(require_whole(evicted->message));
    status.evictions = was.evictions;
    evict(after, {{evicted->reason, evicted->message}}, draft.moment());
    cause = Cause::Evicted;
  }
  if (was.admission && !status.admission) {
    end_run(after, before, now);
    cause = Cause::Released;
  } else if (!status.admission && is_admitted(after)) {
    return invalid("status.admission", "is required while Admitted is True");
  }
  if (status.reclaimable_pods != was.reclaimable_pods) status.hold = {};
  if (is_finished(after) && !is_finished(before)) {
    close_out(after);
    cause = Cause::Finished;
  }
  return cause;
}

bool keeps_condition(const Object& before, const Object& written, const Condition& stored) {
  if (before.kind() != Kind::Unit) {
    return std::holds_alternative<QueueStatus>(before.status) && stored.type == condition::active;
  }
  const bool reserves = !status_of(before).admission && status_of(written).admission;
  return !reserves && is_fixed(before, status_of(written), stored);
}

void complete_other_status(const Object& before, Object& after, Timestamp now) {
  const bool is_queue = std::holds_alternative<QueueStatus>(before.status);
  const Conditions conditions = merged(conditions_of(before), conditions_of(after), now,
                                       [&](const Condition& stored, const Condition* /*written*/) {
                                         return keeps_condition(before, after, stored);
                                       });
  after.status = before.status;
  if (is_queue) after.edit_status<QueueStatus>().conditions = conditions;
  if (auto* check = std::get_if<CheckStatus>(&after.status)) check->conditions = conditions;
}

}  // namespace sluice
