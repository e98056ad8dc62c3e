#pragma once

#include <cstddef>

#include "engine/model/error.h"
#include "engine/model/object.h"

// The rules that need no other object. Each reports the first fault, as Invalid (TooLarge for the
// size) with the field's path and what is allowed.
namespace sluice {

// The key, the metadata and the spec. It refuses features that sluice lacks by name.
Result<> validate_definition(const Definition& definition);

// The status against the object's own spec. It allows the engine's share of conditions; the limit
// for clients is validate_update's.
Result<> validate_status(const Object& object);

// What may differ between two versions: frozen fields, counts that only grow, gates that only
// shrink, no new finalizer during deletion, no growth past the limit on conditions.
// A unit counts as reserved while it has an admission.
Result<> validate_update(const Object& before, const Object& after);

// Close to the object's stored size.
std::size_t size_in_bytes(const Object& object);
std::size_t status_size_in_bytes(const Object& object);  // The part that is not its definition.

// Refuses a client's write that leaves the object both past the limit and larger than it was, other
// than by the engine's own conditions. `before` is null for a creation.
Result<> validate_size(const Object* before, const Object& after);

}  // namespace sluice
