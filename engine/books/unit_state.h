#pragma once

#include <absl/container/inlined_vector.h>

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>

#include "engine/model/object.h"
#include "engine/quota/tree.h"

// What follows from one unit alone. Every function here requires a unit.
namespace sluice {

inline const UnitSpec& spec_of(const Object& unit) { return unit.spec_as<UnitSpec>(); }
inline const UnitStatus& status_of(const Object& unit) { return unit.status_as<UnitStatus>(); }
inline std::int32_t priority_of(const Object& unit) { return spec_of(unit).priority.value_or(0); }
inline Key local_queue_of(const Object& unit) {
  return {Kind::LocalQueue, unit.key().ns, spec_of(unit).queue_name};
}

inline bool shows(const Object& unit, std::string_view type) {
  return is_true(status_of(unit).conditions, type);
}
inline bool is_finished(const Object& unit) { return shows(unit, condition::finished); }
inline bool is_evicted(const Object& unit) { return shows(unit, condition::evicted); }
inline bool is_admitted(const Object& unit) { return shows(unit, condition::admitted); }
// It is charged for as long as this holds, whether it is active or not.
inline bool is_reserved(const Object& unit) {
  return status_of(unit).admission && !is_finished(unit);
}
inline bool is_pending(const Object& unit) {
  return !status_of(unit).admission && !is_finished(unit);
}

// By which finished units are ordered on disk; empty for any other. It follows from the status
// alone. A client's clock may be wrong, but a unit did not finish before it was admitted. One that
// was undeleted counts from then, or it might expire again at once.
std::optional<Timestamp> finished_at(const UnitStatus& status);

// These hold of a finished unit as they did when it finished.
inline bool is_delayed(const Object& unit) { return progress_of(status_of(unit)).delayed; }
inline bool awaits_dependencies(const Object& unit) {
  return !progress_of(status_of(unit)).awaited.empty();
}
Timestamp earliest_start(const Object& unit);  // Requires a start rule.

bool was_preempted(const Object& unit);  // It has had no reservation since.
bool is_gated(const Object& unit);
bool is_on_hold(const Object& unit);
bool is_queued(const Object& unit);  // It counts as waiting in its queue.
bool is_ready(const Object& unit);   // It is queued and not backing off.
bool is_claimable(const Object& unit);
bool is_detached_command(const Object& unit);  // Only its owner claims it, and by its name.
// Since its admission, or for a workers' unit since its claim. Empty if nothing runs it.
std::optional<Timestamp> running_since(const Object& unit);
// What is left of its time limit, or else its expected duration, or else no_declared_time.
inline constexpr Duration no_declared_time = Duration::max();
Duration declared_time(const Object& unit);
bool has_check_in(const Object& unit, CheckVerdict state);
bool has_failed_check(const Object& unit);
bool has_request_above_limit(const Object& unit);
// False if it cannot fit whatever the quota.
inline bool is_judgeable(const Object& unit) {
  return !has_failed_check(unit) && !has_request_above_limit(unit);
}

// Higher priority first, then earlier arrival. No two units have the same.
struct QueueOrder {
  std::int32_t priority = std::numeric_limits<std::int32_t>::max();
  Revision position{};

  bool operator==(const QueueOrder&) const = default;
  std::strong_ordering operator<=>(const QueueOrder& other) const {
    return priority != other.priority ? other.priority <=> priority : position <=> other.position;
  }
};
QueueOrder order_of(const Object& unit);

// The order in which units are tried: as in line, unless backfill puts the shortest first.
struct TryOrder {
  std::int64_t negated_priority = 0;
  Duration time{};
  Revision position{};

  TryOrder(QueueOrder order = {}, Duration length = {})
      : negated_priority(-std::int64_t{order.priority}), time(length), position(order.position) {}
  auto operator<=>(const TryOrder&) const = default;
};

// The pods of a pod set that have not been reported reclaimable.
std::int32_t pods_left(const Object& unit, const PodSet& pod_set);

struct PairAmount {
  Pair pair;
  Amount amount = 0;
};
using Charge = absl::InlinedVector<PairAmount, 4>;  // One entry for each pair.

// What the unit uses under that admission, less its reclaimable pods.
Charge charge_of(const Object& unit, const Admission& admission);

}  // namespace sluice
