#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <map>
#include <optional>

#include "engine/model/object.h"

namespace sluice::service {

// Kueue calls a waiting unit active while it stays in line, and inadmissible once it is set aside.
// That follows from the queueing strategy, except for the units that are counted here.
struct PendingExceptions {
  std::int64_t active = 0;        // They wait for victims, other pods or an external controller.
  std::int64_t inadmissible = 0;  // They back off, have a failed check, or are misconfigured.
};

// The units that wait in one local queue, which need not exist.
struct QueueWaits {
  std::int64_t units = 0;
  PendingExceptions exceptions;
  // Those that are not delayed and do not back off, counted by the second since which they wait.
  absl::btree_map<Timestamp, std::int64_t> ready_since;

  std::optional<Timestamp> oldest() const {
    return ready_since.empty() ? std::nullopt : std::optional(ready_since.begin()->first);
  }
};

// Counts a unit from when the engine gives it a reason to wait. So one that is admitted at once
// costs nothing here.
class Waits {
 public:
  void count(const Object& unit, int sign);  // 1 to enter this version, -1 to take it out.
  void clear();

  const std::map<Key, QueueWaits>& by_local_queue() const { return queues_; }  // None is empty.

 private:
  std::map<Key, QueueWaits> queues_;
  std::pair<const Key, QueueWaits>* last_used_ = nullptr;  // Runs of changes tend to share it.
};

// When a unit that has no reservation, or is about to be admitted, last began to wait.
Timestamp waiting_since(const Object& unit);

}  // namespace sluice::service
