#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <array>
#include <optional>

#include "engine/lifecycle/draft.h"

namespace sluice {

// Stores the counters of queues and cohorts, each at most once a second however busy it is.
class Counters {
 public:
  // The object's counters may have changed.
  void touch(const Key& key);
  std::optional<Instant> next() const;
  // Looks at the object that has been due longest. False if none is due.
  bool store_one(Draft& draft);

 private:
  struct Pace {
    Instant not_before;
    bool is_due = false;
  };

  absl::btree_map<Key, Pace> paces_;
  absl::btree_set<std::pair<Instant, Key>> due_;
  std::array<Key, 2> last_touched_;  // A cluster queue and a local one, which are due already.
};

}  // namespace sluice
