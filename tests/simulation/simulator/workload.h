#pragma once

#include "tests/simulation/simulator/scene.h"
#include "tests/support/random_story.h"

namespace sluice::test {

using Asked = decltype(Request::asked);

// What clients ask for: a random story of queues and units, and around it the reads, waits, claims
// and races that a story for the engine alone has no use for.
class Workload {
 public:
  explicit Workload(Scene& scene) : scene_(scene), story_(scene.dice.any()) {}

  Asked next();
  Filter some_filter();

 private:
  Key some_key();
  api::AsOf some_time();
  Operation contested_write();
  Operation workers_write();

  Scene& scene_;
  RandomStory story_;
  Key last_written_;
};

}  // namespace sluice::test
