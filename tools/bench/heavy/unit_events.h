#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <span>

#include "tools/bench/harness/workload.h"

namespace sluice::bench {

// Counts the changes of a scenario's units from now on, and releases each victim at once, as its
// owner would. The client must not be polled after this is gone.
class UnitEvents {
 public:
  explicit UnitEvents(client::Client& client);
  UnitEvents(const UnitEvents&) = delete;
  UnitEvents& operator=(const UnitEvents&) = delete;

  // Waits until there have been that many in all and every release is answered. More is an error.
  Result<> await(Cause cause, std::size_t count);
  Key take_oldest_admitted();  // Requires an admission that has not been taken.

 private:
  void follow(std::span<const client::Event> events);

  client::Client& client_;
  FirstError calls_;
  std::size_t releases_ = 0;
  std::map<Cause, std::size_t> counts_;
  std::deque<Key> admitted_;
};

}  // namespace sluice::bench
