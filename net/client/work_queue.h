#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "engine/model/key.h"
#include "engine/model/time.h"

namespace sluice::client {

// The wait after a key's first failure in a row, which doubles with each further one.
struct Backoff {
  Duration first = std::chrono::milliseconds(10);
  Duration longest = std::chrono::minutes(5);
};

// The keys that a controller has yet to look at, first in, first out. A key is queued once however
// often it is added, and is never with two takers at a time. Any thread may use it.
class WorkQueue {
 public:
  explicit WorkQueue(Backoff backoff = {}) : backoff_(backoff) {}

  // A key that is taken is queued again when it is done. One that waits out a delay goes at once.
  void add(const Key& key) { add_after(key, Duration::zero()); }
  // Of several times for one key, the earliest holds.
  void add_after(const Key& key, Duration delay);

  // Blocks until there is a key; empty after shut_down(). The taker must call done() or retry().
  std::optional<Key> take();
  void done(const Key& key);
  // As done(), and adds the key again after its backoff, which it returns.
  Duration retry(const Key& key);

  // Takes no more keys, drops those that are not taken, and returns when the taken ones are done.
  // So it must not be called by a taker that holds a key.
  void shut_down();

 private:
  using Time = std::chrono::steady_clock::time_point;
  struct Entry {
    std::optional<Time> due;  // If the key is to be looked at again.
    bool taken = false;
    std::uint32_t failures = 0;
  };
  using Entries = std::map<Key, Entry>;

  void schedule(Entries::iterator entry, Duration delay);
  void hand_back(Entries::iterator entry);
  Entries::iterator find_taken(const Key& key);

  const Backoff backoff_;
  std::mutex mutex_;
  std::condition_variable takeable_;
  std::condition_variable idle_;
  Entries entries_;
  std::multimap<Time, Key> line_;  // The entries that are due and not taken.
  std::size_t taken_ = 0;
  bool shut_down_ = false;
};

}  // namespace sluice::client
