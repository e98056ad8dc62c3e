#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/admission/candidates.h"
#include "engine/admission/rank.h"
#include "engine/admission/signal.h"

namespace sluice {

// A quick test of a shape's sizes against one queue's quota. It may pass units that cannot act, but
// never fails one that can. A search asks it about many units, so it looks up the shape's flavors
// once. It lasts while usage stays the same.
class SizeFilter {
 public:
  using Bound = SizeTree::Bound;

  // With a plan, it is about the units that may pass that.
  SizeFilter(const TreeQueue& queue, const Settings& settings, std::span<const ShapePart> parts,
             const Plan* plan = nullptr);

  // False only if none of those units could fit or find victims.
  bool might_act(const Bound& units) const { return check(units, nullptr); }
  // If they cannot, one of these is met before they can, unless their own queue changes.
  std::optional<Triggers> triggers_for(const Bound& units) const;

  // False only if none of them would fit if nothing ran in the queue's scope of backfill.
  bool might_be_planned(const Bound& units) const;

  // None of their entries would have a lower rank. It depends on their own queue alone.
  Rank rank_min(const Bound& units) const;

  // A judgement of the shape stays the same while this does.
  std::uint64_t version() const;
  // One of these is met once the version is another.
  void add_version_triggers(Triggers& triggers) const;

 private:
  struct Request {
    std::size_t size = 0;  // Its position among the sizes.
    const PairBook* pair = nullptr;
    Load unused = 0;
  };
  using FlavorRequests = absl::InlinedVector<Request, 3>;
  // A pod set's requests in one resource group, for each eligible flavor.
  using Choice = absl::InlinedVector<FlavorRequests, 2>;
  // Pod sets that each fit alone may still be too much together, however they are spread.
  struct Total {
    std::vector<std::size_t> sizes;
    std::vector<const PairBook*> pairs;
  };

  void add_choices(const ShapePart& part, std::size_t first_size);
  void add_totals(std::span<const ShapePart> parts);

  // These add to `triggers`, if that is given, when they return false.
  bool check(const Bound& units, Triggers* triggers) const;
  bool could_get(const Request& request, const Bound& units, Triggers* triggers) const;
  bool could_pass_plan(const Request& request, const Bound& units, Triggers* triggers) const;
  bool could_reclaim(Cell& cell, const Bound& units, Amount amount, Load at_home, Load missing,
                     Triggers* triggers) const;
  bool has_right_to_reclaim(const Cell& cell, Amount amount, Load at_home,
                            Triggers* triggers) const;
  bool has_low_share(Cell& cell, Amount amount, QueueOrder order, Triggers* triggers) const;
  bool has_enough_victims(const Cell& cell, Load missing, QueueOrder order,
                          Triggers* triggers) const;
  bool could_get_total(const Total& total, const Bound& units) const;

  // Adds the trigger, or else those of the version if it is met already.
  void wait_for(Signal::Kind kind, const Cell& cell, Load threshold, Triggers* triggers,
                std::optional<Duration> time = {}) const;
  Signal::Kind quota_signal() const;
  bool asks_for_uncovered(const Bound& units) const;
  std::uint64_t version_at(const QuotaNode& node, Signal signal) const;
  Reaches reaches(QueueOrder order, Whose whose) const {
    return reaches_of(settings_, queue_, order, whose);
  }
  UsageKind usage_kind() const;
  bool depends_on_whole_tree() const;
  Share share_min(const Bound& units) const;

  const TreeQueue& queue_;
  const Settings& settings_;
  const Plan* plan_;
  bool has_parts_;
  absl::InlinedVector<std::size_t, 2> uncovered_;  // Sizes that must be zero.
  absl::InlinedVector<Choice, 2> choices_;
  std::map<Text, Total> totals_;
};

}  // namespace sluice
