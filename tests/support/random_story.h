#pragma once

#include <map>
#include <string>

#include "tests/support/builders.h"
#include "tests/support/seeded_random.h"

namespace sluice::test {

// A random tree of queues, and random things that users do to it. The same seed gives the same
// story.
class RandomStory : public SeededRandom {
 public:
  using SeededRandom::SeededRandom;

  struct Size {
    int queues = 4;
    int cohorts = 3;
    int submits_in_five = 2;  // Of the steps that are about units.
  };
  void set_size(const Size& size) { size_ = size; }  // Before the setting.
  // Likewise. Some queues and cohorts then ask for backfill, and most units declare a time.
  void set_backfill(bool on) { has_backfill_ = on; }

  Transaction setting();
  // Looks at the objects to pick something that makes sense; the engine may refuse it all the same.
  Transaction next_step(const std::map<Key, ObjectPtr>& objects);
  // From now on units may be delayed, wait for others, fail and be retried.
  void add_attempts() { has_attempts_ = true; }

 private:
  std::string numbered(const char* prefix, int n) { return prefix + std::to_string(below(n)); }
  Limits limits(bool allowed, int nominal);
  const char* backfill_order() { return one_in(2) ? "arrival" : "shortest"; }
  Box<Definition> some_cohort(int index);
  Box<Definition> some_queue(int index);
  Box<Definition> some_unit();
  Operation reconfiguration();
  Action action_on(const Object& unit);
  Operation attempt_step(const std::map<Key, ObjectPtr>& objects);

  Size size_;
  bool has_backfill_ = false;
  int units_ = 0;
  bool has_attempts_ = false;
};

}  // namespace sluice::test
