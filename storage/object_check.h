#pragma once

#include "engine/engine.h"

namespace sluice::storage {

// Puts an object that nothing vouches for into an engine's books, unless it breaks a rule or its
// key is taken. The error names the object.
Result<> check_and_enter(Engine& engine, const ObjectPtr& object);

}  // namespace sluice::storage
