#pragma once

#include <cstdint>

#include "engine/model/error.h"

namespace sluice::bench {

// One on 127.0.0.1 that was free just now.
Result<std::uint16_t> free_port();

}  // namespace sluice::bench
