#pragma once

#include <functional>
#include <vector>

#include "tests/simulation/checkers/history.h"
#include "tests/support/random_story.h"

namespace sluice::test {

using Asked = decltype(Request::asked);

// What clients ask for: a random story of queues and units, and around it the reads, waits, claims
// and races that a story for the engine alone has no use for.
class Workload {
 public:
  // `known` is what clients believe. `recent_revision` gives one that the store has had.
  Workload(unsigned seed, const Contents& known, std::function<Revision()> recent_revision)
      : known_(known), recent_revision_(std::move(recent_revision)), story_(seed) {
    if (seed % 2 == 1) story_.add_attempts();
  }

  Asked next();
  Filter some_filter();

 private:
  Key some_key();
  api::AsOf some_time();
  Operation contested_write();
  Action some_step(const std::string& result);
  Operation workers_write();
  void remember_deletions(const Transaction& transaction);

  const Contents& known_;
  std::function<Revision()> recent_revision_;
  RandomStory story_;
  Key last_written_;
  std::vector<Operation> undeletions_;  // Of the last few objects that it has tried to delete.
};

}  // namespace sluice::test
