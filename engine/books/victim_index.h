#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <map>
#include <optional>

#include "engine/books/unit_state.h"

namespace sluice {

// Lower priority first, then the most recent reservation or hold.
struct VictimOrder {
  std::int32_t priority = 0;
  Revision since{};
  Revision created_at{};  // Imported reservations may share a revision.

  bool operator==(const VictimOrder&) const = default;
  std::strong_ordering operator<=>(const VictimOrder& other) const {
    if (priority != other.priority) return priority <=> other.priority;
    return since != other.since ? other.since <=> since : other.created_at <=> created_at;
  }
};

// Which units a preemptor's policy lets it take: all below `priority`, and those at it that arrived
// after `newer_than`, if that is set.
struct Reach {
  std::int64_t priority = 0;
  std::optional<Revision> newer_than;

  bool covers(QueueOrder unit) const {
    return unit.priority < priority ||
           (unit.priority == priority && newer_than && unit.position > *newer_than);
  }
};

// The running units, the holds or the evicted units that have one pair of one cluster queue.
class VictimIndex {
 public:
  using Units = absl::btree_map<VictimOrder, const Object*>;

  // Each returns false, and does nothing, if the unit is there already or is not there. A unit that
  // has a hold stands for that.
  bool add(const Object& unit, Amount amount);
  bool remove(const Object& unit, Amount amount);

  const Units& units() const { return units_; }
  // Empty unless it is asked for, which only a queue that orders its local queues by usage does.
  const std::map<Key, Units>& by_local_queue() const { return by_local_queue_; }
  void keep_by_local_queue(bool keep);

  // No unit at or above this priority is within reach.
  std::int64_t priority_end(const Reach& reach) const;
  bool might_have(const Reach& reach) const {
    return !units_.empty() && units_.begin()->first.priority < priority_end(reach);
  }
  Amount amount_max() const { return amount_max_; }  // No unit has more.
  // At least what taking every unit within reach would free, or else at least `enough`.
  Load freeable(const Reach& reach, Load enough) const;

 private:
  struct Level {
    std::size_t count = 0;
    Load total = 0;
    Revision position_max{};  // Not lowered when a unit leaves; it only saves work.
  };

  Units units_;
  absl::btree_map<std::int32_t, Level> levels_;
  std::map<Key, Units> by_local_queue_;
  Amount amount_max_ = 0;
  bool keeps_by_local_queue_ = false;
};

}  // namespace sluice
