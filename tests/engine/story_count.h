#pragma once

#include <cstdlib>
#include <string>

#include "tests/support/random_story.h"

namespace sluice::test {

inline constexpr int story_steps = 120;

// How many random stories a property is checked on. SLUICE_STORIES sets it.
inline unsigned story_count() {
  const char* wanted = std::getenv("SLUICE_STORIES");
  return wanted != nullptr ? static_cast<unsigned>(std::stoul(wanted)) : 80;
}

inline RandomStory story_of(unsigned seed) {
  RandomStory story(seed);
  story.set_backfill(seed % 5 >= 3);
  return story;
}

}  // namespace sluice::test
