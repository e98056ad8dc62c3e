#pragma once

#include "engine/books/books.h"
#include "engine/lifecycle/timers.h"

namespace sluice {

// The deadlines that follow from an object's stored state, whether or not they have passed.
Deadlines deadlines_of(const Object& object, Books& books, Now now);

// These require a claimed unit.
Revision claimed_at(const Object& unit);
Deadline full_lease(const Object& unit);

// Whether an admitted unit's pods were ready once, and it now waits for them to recover.
bool awaits_recovery(const Object& unit);

}  // namespace sluice
