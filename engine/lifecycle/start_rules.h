#pragma once

#include <span>

#include "engine/lifecycle/draft.h"
#include "engine/model/error.h"

// Delays and dependencies. A unit can wait only for older ones, so there are no cycles.
namespace sluice {

// Makes the status of a unit that is about to be created say what it waits for.
Result<> begin_waiting(const Draft& draft, Object& unit);

// The same for one that is retried. `named` is op::Retry::after.
Result<> resume_waiting(const Draft& draft, Object& unit, std::span<const Text> named);

// Tells one dependent how its dependency has ended. Requires a decided wait.
void end_first_decided_wait(Draft& draft);

}  // namespace sluice
