#include "engine/lifecycle/attempts.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/lifecycle/transitions.h"
#include "engine/model/limits.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

constexpr Duration attempt_backoff_max = std::chrono::hours(1);

void append_within_limits(List<FailedAttempt>& errors, FailedAttempt error) {
  errors.push_back(std::move(error));
  std::size_t kept = 0;
  for (std::size_t bytes = 0; kept < std::min(errors.size(), limits::errors_max); ++kept) {
    bytes += errors[errors.size() - 1 - kept].message.size();
    if (bytes > limits::error_bytes_max) break;
  }
  if (kept < errors.size()) errors = List<FailedAttempt>(std::span(errors).last(kept));
}

}  // namespace

Duration backoff(Duration base, std::int64_t tries, Duration most) {
  for (; tries > 1 && base > Duration::zero() && base < most; --tries) base *= 2;
  return std::min(base, most);
}

void keep_error(Object& unit, const Text& message, Timestamp now) {
  const Box<Claim> claim = status_of(unit).claim;
  edit_progress(unit, [&](UnitProgress& progress) {
    append_within_limits(progress.errors, {now, claim ? claim->holder : Text(), message});
  });
}

bool has_ended_with_its_submitter(const Object& unit) {
  const List<FailedAttempt>& errors = progress_of(status_of(unit)).errors;
  return !spec_of(unit).claim_policy && !errors.empty() && !errors.back().holder.empty();
}

Cause fail_attempt(Object& unit, const Text& message, bool is_final, Timestamp now) {
  const Box<Claim> claim = status_of(unit).claim;
  const Box<ClaimPolicy> policy = spec_of(unit).claim_policy;
  edit_progress(unit, [&](UnitProgress& progress) {
    if (progress.failed_attempts < std::numeric_limits<std::int32_t>::max()) {
      ++progress.failed_attempts;
    }
  });
  keep_error(unit, message, now);
  const std::int32_t attempts = status_of(unit).progress->failed_attempts;
  if (is_final || !policy || attempts >= policy->max_attempts ||
      (claim && claim->from_submission)) {
    finish(unit, {reason::failed, message}, now);
    return Cause::Finished;
  }
  if (is_evicted(unit)) {
    release(unit, now);
  } else {
    const Why why{reason::attempt_failed,
                  fmt::format("Attempt {} of {} failed{}{}", attempts, policy->max_attempts,
                              message.empty() ? "" : ": ", message.view())};
    set_unit_condition(unit, condition::quota_reserved, false,
                       {reason::pending_evaluation, why.message}, now);
    release(unit, now);
    set_unit_condition(unit, condition::requeued, false, why, now);
  }
  delay_requeue(unit, now + backoff(policy->backoff, attempts,
                                    std::max(attempt_backoff_max, policy->backoff)));
  return Cause::Released;
}

void start_over(Object& unit, Timestamp now, Revision revision) {
  const Why why{"Retried", "It has failed, and is tried again"};
  UnitStatus& status = edit_status_of(unit);
  for (const std::string_view type :
       {condition::finished, condition::quota_reserved, condition::pods_ready}) {
    remove_condition(status.conditions, type);
  }
  drop_reservation(unit, {reason::pending_evaluation, why.message}, now);
  set_unit_condition(unit, condition::requeued, true, why, now);
  status.admission_checks = {};
  status.reclaimable_pods = {};
  status.requeue_state = {};
  status.accumulated_past_execution_time_seconds = 0;
  status.requeued_at = revision;
  edit_progress(unit, [](UnitProgress& progress) {
    progress.failed_attempts = 0;
    progress.result = {};
    progress.exit_code.reset();
  });
}

void end_run_at_deletion(Object& unit, Timestamp deleted_at) {
  if (is_finished(unit)) return;
  // Nobody would run it again, or give its quota back.
  if (const Box<Claim>& claim = status_of(unit).claim; claim && claim->from_submission) {
    fail_attempt(unit, "It was deleted while its program held it", /*is_final=*/true, deleted_at);
    return;
  }
  if (is_reserved(unit)) {
    if (is_evicted(unit)) {
      release(unit, deleted_at);
    } else {
      const Why why{"Undeleted", "It lost its quota when it was deleted"};
      set_unit_condition(unit, condition::quota_reserved, false,
                         {reason::pending_evaluation, why.message}, deleted_at);
      end_run(unit, unit, deleted_at);
      set_unit_condition(unit, condition::requeued, true, why, deleted_at);
    }
    remove_condition(edit_status_of(unit).conditions, condition::pods_ready);
    edit_status_of(unit).admission_checks = {};
  }
  close_out(unit);
}

}  // namespace sluice
