#pragma once

#include <chrono>

#include "engine/model/time.h"

namespace sluice {

// For code with no loop to ask.
inline Instant steady_now() {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now());
}

}  // namespace sluice
