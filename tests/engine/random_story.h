#pragma once

#include <random>

#include "tests/engine/world.h"

namespace sluice::test {

// A random tree of queues, and random things that users do to it. The same seed gives the same
// story.
class RandomStory {
 public:
  explicit RandomStory(unsigned seed) : random_(seed) {}

  Transaction setting();
  // Looks at the world to pick something that makes sense; the engine may refuse it all the same.
  Transaction next_step(const World& world);
  bool one_in(int n) { return below(n) == 0; }
  int below(int n) { return static_cast<int>(random_() % n); }

 private:
  std::string numbered(const char* prefix, int n) { return prefix + std::to_string(below(n)); }
  Limits limits(bool allowed, int nominal);
  Box<Definition> some_cohort(int index);
  Box<Definition> some_queue(int index);
  Box<Definition> some_unit();
  Operation reconfiguration();
  Action action_on(const Object& unit);

  std::mt19937 random_;
  int units_ = 0;
};

}  // namespace sluice::test
