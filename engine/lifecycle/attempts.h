#pragma once

#include "engine/model/change.h"

// What a failure and a retry do to a unit's status. These edit a copy, as transitions.h does.
namespace sluice {

// `base` for the first try, doubled for each further one, up to `most`.
Duration backoff(Duration base, std::int64_t tries, Duration most);

// Adds to the unit's errors, in the name of its holder.
void keep_error(Object& unit, const Text& message, Timestamp now);

// Of a failed unit. Nobody else would run one that was submitted claimed.
bool has_ended_with_its_submitter(const Object& unit);

// Counts the attempt and keeps its error. Then the unit backs off, or finishes if that was its
// last. Returns the change's cause.
Cause fail_attempt(Object& unit, const Text& message, bool is_final, Timestamp now);

// A finished unit waits again, at the back of its queue.
void start_over(Object& unit, Timestamp now, Revision revision);

// Takes from a deleted unit's last state what it lost by the deletion: its quota and its claim. No
// attempt is counted, and it keeps its place in line.
void end_run_at_deletion(Object& unit, Timestamp deleted_at);

}  // namespace sluice
