#pragma once

#include "engine/engine.h"

namespace sluice::storage {

// Validates an object that was read from a file, and puts it into the engine's books. Fails if it
// breaks a rule or its key is taken. The error names the object.
Result<> check_and_enter(Engine& engine, const ObjectPtr& object);

}  // namespace sluice::storage
