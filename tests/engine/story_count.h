#pragma once

#include <cstdlib>
#include <string>

namespace sluice::test {

inline constexpr int story_steps = 120;

// How many random stories a property is checked on. SLUICE_STORIES sets it.
inline unsigned story_count() {
  const char* wanted = std::getenv("SLUICE_STORIES");
  return wanted != nullptr ? static_cast<unsigned>(std::stoul(wanted)) : 60;
}

}  // namespace sluice::test
