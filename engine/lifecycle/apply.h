#pragma once

#include "engine/lifecycle/writes.h"

namespace sluice {

// op::Apply on an object that exists.
Written apply_to(Draft& draft, const ObjectPtr& before, const op::Apply& apply);

}  // namespace sluice
