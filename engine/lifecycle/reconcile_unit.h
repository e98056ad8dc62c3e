#pragma once

#include "engine/lifecycle/draft.h"
#include "engine/lifecycle/timers.h"

namespace sluice {

// Takes the first step that the unit's state, its queues and its due deadlines call for, if there
// is one. Called again after each change, it brings the unit to rest. It reserves nothing.
void reconcile_unit(Draft& draft, const Object& unit, DueDeadlines due);

}  // namespace sluice
