#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <span>

#include "engine/model/object.h"

namespace sluice {

enum class DeadlineKind : std::uint8_t {
  Retention,
  Lease,
  ReleaseDeadline,
  Requeue,
  PodsReady,
  ExecutionTime,
  MinimumRunTime,
  Sampling,
  Start,
  FirstClaim,
};

struct Deadline {
  DeadlineKind kind = DeadlineKind::Retention;
  std::int64_t identity = 0;  // A deadline is the same one while this stays the same.
  Duration left{};            // From now; read only when the deadline is new.

  static Deadline at(DeadlineKind kind, Timestamp time, Now now) {
    return {kind, time.time_since_epoch().count(), time - now.wall};
  }
};
using Deadlines = absl::InlinedVector<Deadline, 4>;

class DueDeadlines {
 public:
  void add(DeadlineKind kind) { bits_ |= bit(kind); }
  bool has(DeadlineKind kind) const { return (bits_ & bit(kind)) != 0; }

 private:
  static unsigned bit(DeadlineKind kind) { return 1U << static_cast<unsigned>(kind); }

  unsigned bits_ = 0;
};

// The objects' deadlines. Each follows from stored wall times, and moves to the monotonic clock
// when it is first seen, so that a jump of the wall clock neither fires nor delays it.
class Timers {
 public:
  // Makes these the object's deadlines, and returns the ones that have fired. Even one that is
  // overdue waits for fire(), so that those missed while the server was down fire in their order.
  DueDeadlines set(const Object& object, std::span<const Deadline> deadlines, Now now);
  void start(const Object& object, const Deadline& deadline, Now now);  // Afresh, if it is known.
  void extend_leases_to(Instant instant) { leases_floor_ = std::max(leases_floor_, instant); }

  std::optional<Instant> next() const;
  bool is_lease_next(Instant now) const;  // Whether fire() would take a lease.
  // Fires the earliest deadline that has passed, and returns its object. Those of retention come
  // after all others, since no admission depends on them and very many can pass at once.
  std::optional<Key> fire(Instant now);

  // While frozen, for a dry run, set() remembers nothing and nothing fires.
  void freeze(bool frozen) { frozen_ = frozen; }

 private:
  struct Id {
    Revision created_at{};
    DeadlineKind kind = DeadlineKind::Retention;

    auto operator<=>(const Id&) const = default;
  };
  struct Armed {
    std::int64_t identity = 0;
    Instant due;
    bool has_fired = false;
  };

  using Waiting = absl::btree_map<std::pair<Instant, Id>, Key>;

  static Instant first_of(const Waiting& waiting);  // Instant::max() if it is empty.
  Waiting& waiting_of(Id id) { return id.kind == DeadlineKind::Retention ? retention_ : urgent_; }

  absl::btree_map<Id, Armed> armed_;
  Waiting urgent_;
  Waiting retention_;
  Instant leases_floor_;
  bool frozen_ = false;
};

}  // namespace sluice
