#pragma once

#include "engine/engine.h"

namespace sluice::storage {

// Validates an object that was read from a file. The error names the object.
Result<> check_object(const Object& object);

// Puts it into the engine's books without its large fields, unless it is a finished unit.
void enter_as_a_server_would(Engine& engine, const ObjectPtr& object);

Error is_there_twice(const Key& key);

}  // namespace sluice::storage
