#include "engine/lifecycle/reconcile_unit.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/admission/waiting.h"
#include "engine/books/missing_worker.h"
#include "engine/lifecycle/attempts.h"
#include "engine/lifecycle/deadlines.h"
#include "engine/lifecycle/deletion.h"
#include "engine/lifecycle/priority.h"
#include "engine/lifecycle/transitions.h"
#include "engine/model/annotations.h"
#include "engine/model/finalizers.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

void clear_requeue_time(Object& unit) {
  Box<RequeueState>& state = edit_status_of(unit).requeue_state;
  state = state->count ? RequeueState{state->count} : Box<RequeueState>();
}

// Each rule returns true if it has made a change, which ends the turn.
class UnitReconciler {
 public:
  UnitReconciler(Draft& draft, const Object& unit, DueDeadlines due)
      : draft_(draft),
        books_(draft.books()),
        unit_(unit),
        status_(status_of(unit)),
        due_(due),
        now_(draft.now().wall),
        queue_(books_.cluster_queue_of(unit)) {}

  bool step() {
    if (end_orphan() || follow_class() || expire_claim() || deactivate() || end_delay())
      return true;
    if (!status_.admission) return requeue() || follow_missing_worker();
    if (is_evicted(unit_)) {
      return release_if_nobody_will() || cancel_unadmitted() || end_backoff();
    }
    return evict_if_deleted() || follow_checks() || cancel_unadmitted() || admit_if_ready() ||
           drain() || give_up_on_worker() || enforce_timeouts() || end_backoff() ||
           follow_minimum_run_time();
  }

 private:
  template <class Edit>
  bool change(Cause cause, Edit edit) {
    Object next = unit_;
    edit(next);
    draft_.update(unit_, std::move(next), cause);
    return true;
  }

  bool evict_for(const Eviction& eviction) {
    return change(Cause::Evicted, [&](Object& next) { evict(next, eviction, draft_.moment()); });
  }

  bool target_for_deactivation(const Why& why) {
    return change(Cause::Bookkeeping, [&](Object& next) {
      set_unit_condition(next, condition::deactivation_target, true, why, now_);
      if (why.reason == reason::execution_time_exceeded) {
        edit_status_of(next).accumulated_past_execution_time_seconds.reset();
      }
    });
  }

  const LocalQueueBook& local_queue() const {
    return *books_.forest().find_local_queue(local_queue_of(unit_));
  }
  StopPolicy local_stop_policy() const {
    return local_queue().object ? local_queue().spec().stop_policy : StopPolicy::None;
  }
  StopPolicy cluster_stop_policy() const {
    return queue_ != nullptr && queue_->object ? queue_->spec().stop_policy : StopPolicy::None;
  }

  bool end_orphan() {
    const Metadata& metadata = unit_.metadata();
    if (!metadata.owner_references.empty() ||
        find_label(metadata.labels, job_uid_label) == nullptr ||
        std::ranges::count(metadata.finalizers, Text(live_pods_finalizer)) > 0) {
      return false;
    }
    return change(Cause::Finished, [&](Object& next) {
      finish(next, {reason::owner_not_found, "The workload's owner no longer exists"}, now_);
      strip_in_use_finalizer(next);
    });
  }

  bool follow_class() {
    const std::optional<std::int32_t> owed = priority_owed(unit_, books_.objects());
    return owed && change(Cause::Reprioritized,
                          [&](Object& next) { next.edit_spec<UnitSpec>().priority = owed; });
  }

  // Two changes, so that subscribers see the eviction and then what came of it.
  bool expire_claim() {
    if (!due_.has(DeadlineKind::Lease)) return false;
    const Why why{reason::claim_expired,
                  fmt::format("The lease of {} was not renewed", status_.claim->holder)};
    const Condition* evicted = find_true(status_.conditions, condition::evicted);
    if (status_.admission && evicted == nullptr) return evict_for({why});

    Object next = unit_;
    if (evicted == nullptr || evicted->reason != reason::claim_expired) {
      count_eviction(next, reason::claim_expired, {});
    }
    const Cause cause = fail_attempt(next, why.message, /*is_final=*/false, now_);
    draft_.update(unit_, std::move(next), cause);
    return true;
  }

  bool deactivate() {
    const Condition* target = find_true(status_.conditions, condition::deactivation_target);
    if (spec_of(unit_).active) {
      return target != nullptr && change(Cause::Deactivated, [](Object& next) {
               next.edit_spec<UnitSpec>().active = false;
             });
    }
    const bool evicts = !is_evicted(unit_);
    if (!evicts && target == nullptr && !status_.requeue_state) return false;
    return change(evicts ? Cause::Evicted : Cause::Bookkeeping, [&](Object& next) {
      Eviction eviction = deactivation();
      if (target != nullptr) {
        eviction = {{fmt::format("{}DueTo{}", reason::deactivated, target->reason),
                     fmt::format("The workload is deactivated: {}", target->message)},
                    target->reason,
                    reason::deactivated};
      }
      if (evicts) evict(next, eviction, draft_.moment());
      remove_condition(edit_status_of(next).conditions, condition::deactivation_target);
      edit_status_of(next).requeue_state = {};
    });
  }

  std::optional<Why> why_requeued(std::string_view evicted_for) const {
    if (evicted_for.starts_with(reason::deactivated)) {
      return Why{"Reactivated", "The workload was reactivated"};
    }
    if (evicted_for == reason::cluster_queue_stopped && cluster_stop_policy() == StopPolicy::None) {
      return Why{"ClusterQueueRestarted", "The ClusterQueue was restarted after being stopped"};
    }
    if (evicted_for == reason::local_queue_stopped && local_stop_policy() == StopPolicy::None) {
      return Why{"LocalQueueRestarted", "The LocalQueue was restarted after being stopped"};
    }
    const bool backs_off =
        evicted_for == reason::pods_ready_timeout || evicted_for == reason::admission_check ||
        evicted_for == reason::claim_expired || evicted_for == reason::attempt_failed;
    const bool waits = status_.requeue_state && status_.requeue_state->requeue_at;
    if (backs_off && (!waits || due_.has(DeadlineKind::Requeue))) {
      return Why{"BackoffFinished", "The workload backoff was finished"};
    }
    return std::nullopt;
  }

  bool requeue() {
    if (!spec_of(unit_).active) return false;
    const Condition* requeued = find_condition(status_.conditions, condition::requeued);
    const bool kept_out = requeued != nullptr && requeued->status == Truth::False;
    const std::optional<Why> why = kept_out ? why_requeued(requeued->reason) : std::nullopt;
    if (!why && !due_.has(DeadlineKind::Requeue)) return false;
    return change(Cause::Requeued, [&](Object& next) {
      if (why) set_unit_condition(next, condition::requeued, true, *why, now_);
      if (due_.has(DeadlineKind::Requeue)) clear_requeue_time(next);
    });
  }

  bool end_delay() {
    return due_.has(DeadlineKind::Start) && change(Cause::Requeued, [](Object& next) {
             edit_progress(next, [](UnitProgress& progress) { progress.delayed = false; });
           });
  }

  bool end_backoff() {
    return due_.has(DeadlineKind::Requeue) && change(Cause::Bookkeeping, clear_requeue_time);
  }

  bool release_if_nobody_will() {
    const bool has_no_worker = spec_of(unit_).claim_policy && !status_.claim;
    return (has_no_worker || due_.has(DeadlineKind::ReleaseDeadline)) &&
           change(Cause::Released, [&](Object& next) { release(next, now_); });
  }

  // Nothing of it runs yet, so it needs no eviction.
  bool cancel_unadmitted() {
    if (is_admitted(unit_)) return false;
    const std::optional<Why> why = why_queues_refuse(books_, unit_, queue_);
    return why &&
           change(Cause::Released, [&](Object& next) { drop_reservation(next, *why, now_); });
  }

  // Its holder must hear that it is to let go.
  bool evict_if_deleted() {
    return unit_.metadata().deletion_time && status_.claim &&
           evict_for({{reason::deleted, "The workload is being deleted"}});
  }

  bool follow_checks() {
    if (queue_->object && !are_checks_in_sync(unit_, queue_->spec())) {
      return change(Cause::Bookkeeping,
                    [&](Object& next) { sync_checks(next, queue_->spec(), now_); });
    }
    for (const CheckVerdict verdict : {CheckVerdict::Rejected, CheckVerdict::Retry}) {
      const auto* check = std::ranges::find(status_.admission_checks, verdict, &CheckState::state);
      if (check == status_.admission_checks.end()) continue;
      const bool rejects = verdict == CheckVerdict::Rejected;
      const Why why{reason::admission_check,
                    fmt::format("AdmissionCheck {} {}: {}", check->name,
                                rejects ? "rejected it" : "asks for a retry", check->message)};
      return rejects ? target_for_deactivation(why) : evict_for_retry(why);
    }
    return false;
  }

  bool evict_for_retry(const Why& why) {
    return change(Cause::Evicted, [&](Object& next) {
      for (const CheckState& check : status_.admission_checks) {
        if (check.state != CheckVerdict::Retry || !check.requeue_after_seconds) continue;
        delay_requeue(
            next, check.last_transition_time + std::chrono::seconds(*check.requeue_after_seconds));
      }
      evict(next, {.why = why, .to_the_back = true}, draft_.moment());
    });
  }

  bool admit_if_ready() {
    return !is_admitted(unit_) && are_checks_ready(unit_) &&
           change(Cause::Admitted, [&](Object& next) { admit(next, now_); });
  }

  bool drain() {
    if (local_stop_policy() == StopPolicy::HoldAndDrain) {
      return evict_for({{reason::local_queue_stopped, "The LocalQueue is stopped"}});
    }
    return cluster_stop_policy() == StopPolicy::HoldAndDrain &&
           evict_for({{reason::cluster_queue_stopped, "The ClusterQueue is stopped"}});
  }

  bool give_up_on_worker() {
    return due_.has(DeadlineKind::FirstClaim) && change(Cause::Evicted, [&](Object& next) {
             const Why why{reason::no_worker, "No `sluice work` of its owner has started it"};
             evict(next, {why}, draft_.moment());
             set_unit_condition(next, condition::worker_missing, true, why, now_);
           });
  }

  bool follow_missing_worker() {
    if (!is_detached_command(unit_) || has_met_no_worker(unit_) || status_.hold) return false;
    const bool is_missing =
        local_queue().first_to_report_no_worker(unit_.metadata().owner) != nullptr;
    if (is_missing == awaits_worker(unit_)) return false;
    if (!is_missing) {
      return change(Cause::Requeued, [](Object& next) {
        remove_condition(edit_status_of(next).conditions, condition::worker_missing);
      });
    }
    return change(Cause::Bookkeeping, [&](Object& next) {
      set_unit_condition(next, condition::worker_missing, true,
                         {"SameOwner", "Another command of its owner has met no worker"}, now_);
    });
  }

  bool enforce_timeouts() {
    if (due_.has(DeadlineKind::ExecutionTime)) {
      return target_for_deactivation(
          {reason::execution_time_exceeded, "It has run for its maximum execution time"});
    }
    if (!due_.has(DeadlineKind::PodsReady)) return false;
    const RequeuingStrategy& strategy = books_.settings().wait_for_pods_ready->requeuing_strategy;
    const std::int32_t earlier =
        status_.requeue_state ? status_.requeue_state->count.value_or(0) : 0;
    if (earlier >=
        strategy.backoff_limit_count.value_or(std::numeric_limits<std::int32_t>::max())) {
      return target_for_deactivation(
          {reason::requeuing_limit_exceeded, "Its pods were not ready in time too often"});
    }
    return change(Cause::Evicted, [&](Object& next) {
      evict(next,
            {.why = {reason::pods_ready_timeout, fmt::format("Exceeded the PodsReady timeout {}/{}",
                                                             unit_.key().ns, unit_.key().name)},
             .underlying_cause =
                 awaits_recovery(unit_) ? reason::wait_for_recovery : reason::wait_for_start,
             .to_the_back = strategy.timestamp == RequeueTimestamp::Eviction},
            draft_.moment());
      edit_status_of(next).requeue_state.edit().count = earlier + 1;
      delay_requeue(next,
                    now_ + backoff(std::chrono::seconds(strategy.backoff_base_seconds), earlier + 1,
                                   std::chrono::seconds(strategy.backoff_max_seconds)));
    });
  }

  // Changes no object.
  bool follow_minimum_run_time() {
    const bool is_spared =
        queue_->minimum_run_time && is_admitted(unit_) && !due_.has(DeadlineKind::MinimumRunTime);
    books_.set_preemptible(unit_, !is_spared);
    return false;
  }

  Draft& draft_;
  Books& books_;
  const Object& unit_;
  const UnitStatus& status_;
  DueDeadlines due_;
  Timestamp now_;
  const ClusterQueueBook* queue_;  // Never null for a reserved unit.
};

}  // namespace

void reconcile_unit(Draft& draft, const Object& unit, DueDeadlines due) {
  if (!is_finished(unit)) UnitReconciler(draft, unit, due).step();
}

}  // namespace sluice
