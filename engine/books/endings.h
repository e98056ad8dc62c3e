#pragma once

#include <absl/container/btree_map.h>

#include <array>
#include <optional>

#include "engine/books/unit_state.h"

namespace sluice {

// When backfill takes a reservation or a hold to end. It does not depend on the clock, so one that
// has passed stays in its place, and passing time never frees quota for a unit behind a plan.
struct PlannedEnd {
  Timestamp time = Timestamp::min();  // The greatest for a unit that declares none.
  Revision since{};                   // Those end one by one, the oldest first.
  Revision created_at{};

  bool is_declared() const { return time != Timestamp::max(); }
  auto operator<=>(const PlannedEnd&) const = default;
};

// Requires a unit that is reserved or has a hold.
PlannedEnd planned_end(const Object& unit);

// The reservations and holds of one scope, by their ends. Each of the two pictures of the future
// has a place among them, and those up to that place are taken out of its usage. A new plan moves
// the places, so it costs as much as it differs from the last.
class Endings {
 public:
  // Each does nothing if the unit is there already, or is not there.
  void add(const Object& unit, const Needs& needs);
  void remove(const Object& unit);

  // `picture` is UsageKind::Foreseen or AtPlan.
  std::optional<PlannedEnd> last_ended(UsageKind picture) const;
  std::optional<PlannedEnd> next_to_end(UsageKind picture) const;
  // These require that there is such a one.
  void end_next(UsageKind picture);
  void bring_back_last(UsageKind picture);

 private:
  PlannedEnd& place_in(UsageKind picture) { return places_[picture == UsageKind::AtPlan ? 1 : 0]; }
  auto first_running(UsageKind picture) const {
    return needs_.upper_bound(places_[picture == UsageKind::AtPlan ? 1 : 0]);
  }
  void count_if_ended(const PlannedEnd& end, const Needs& needs, int sign);

  absl::btree_map<PlannedEnd, Needs> needs_;
  std::array<PlannedEnd, 2> places_;
};

}  // namespace sluice
