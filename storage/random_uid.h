#pragma once

#include "engine/model/key.h"

namespace sluice::storage {

// A version 4 UUID from the operating system's randomness.
Uid random_uid();

}  // namespace sluice::storage
