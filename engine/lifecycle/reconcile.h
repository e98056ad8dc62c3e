#pragma once

#include "engine/lifecycle/draft.h"
#include "engine/lifecycle/timers.h"

namespace sluice {

// Sets the object's timers and makes the first change that the stored state calls for, if any: a
// deletion, a unit's next step, a queue's condition. It is safe to call at any time, so whatever
// may have been left undone is finished by calling it again. Returns the deadlines that were due.
DueDeadlines reconcile(Draft& draft, Timers& timers, const ObjectPtr& object);

// Whether reconcile() would change a finished unit. `outlived` says that its retention has passed.
bool has_step_toward_deletion(const Object& unit, Books& books, bool outlived);

}  // namespace sluice
