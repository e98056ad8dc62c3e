#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <vector>

#include "engine/admission/assignment.h"

namespace sluice {

// The flavors that a plan may choose for a unit, at the fewest pods that it accepts: for each
// flavor of a resource group, the pod sets in that one where they can be, and else in the next.
// Since the options are fixed, more free quota never makes a unit fit less, so a plan has one
// earliest time.
class FlavorOptions {
 public:
  // Those that would fit if nothing ran in the queue's scope of backfill.
  explicit FlavorOptions(const Contender& contender);

  bool empty() const { return is_empty_; }

  // With the first option of each group that has room.
  using RoomOf = absl::FunctionRef<Load(const Cell&)>;
  std::optional<Assignment> first_within(RoomOf room_of) const;

 private:
  using Option = Assignment;  // Of one group.

  void add_group(const Demand& demand, const GroupOffer& group);
  bool place(const PodSetDemand& own, std::size_t pod_set, const FlavorOffer& flavor,
             Option& option) const;

  const TreeQueue& queue_;
  Counts counts_;
  std::vector<std::vector<Option>> by_group_;
  bool is_empty_ = false;
};

}  // namespace sluice
