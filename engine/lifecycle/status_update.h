#pragma once

#include "engine/lifecycle/draft.h"
#include "engine/model/error.h"

namespace sluice {

// The one state machine for clients' writes to a unit's status. It compares `after` with `before`
// and runs the transitions that the difference implies, or refuses. Returns the change's cause.
// Whatever the engine alone knows, such as the epoch and its own conditions, is carried over.
Result<Cause> complete_unit_status(Draft& draft, const Object& before, Object& after);

// Whether a stored condition stays as it is, whatever that write of the status says of it.
bool keeps_condition(const Object& before, const Object& written, const Condition& stored);

// For the other kinds: a queue keeps its counters and its Active condition.
void complete_other_status(const Object& before, Object& after, Timestamp now);

}  // namespace sluice
