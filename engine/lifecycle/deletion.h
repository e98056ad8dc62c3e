#pragma once

#include "engine/lifecycle/draft.h"

// An object that is asked to go stays, with a deletion time, while it has finalizers or is in use.
namespace sluice {

// The kinds that show the in-use finalizer. It is only a sign: what keeps such an object is that
// it is in use, so a client that strips the finalizer cannot pull quota from under running units.
bool shows_in_use_finalizer(Kind kind);

// Whether nothing keeps this version of the object from being removed.
bool can_go(const Object& object, Books& books);

// Removes the object, or gives it a deletion time. Returns `before` if there was nothing to change.
// `object` may be `before` with finalizers taken off.
ObjectPtr request_deletion(Draft& draft, const ObjectPtr& before, Object object);

// Takes the in-use finalizer off a copy of a unit. Returns whether it had it.
bool strip_in_use_finalizer(Object& unit);

}  // namespace sluice
