#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/admission/offer.h"
#include "engine/admission/rank.h"

namespace sluice {

// Under fair sharing, among the children of its queue's cohort.
Rank rank_of(const Entry& entry, const Settings& settings);

// Hands out a round's entries in their order. Without fair sharing that is by rank. With it, the
// next is the winner of a knockout from the leaves to the root, as planned usage then stands.
class EntryOrder {
 public:
  EntryOrder(std::span<const Entry> entries, const Settings& settings);

  // Requires that one is left. Between calls, only the queues of earlier entries may change usage.
  const Entry& next();

 private:
  using Ranked = std::pair<Rank, const Entry*>;

  std::size_t cohort_of(const Entry& entry) const;

  bool is_knockout_;
  std::map<std::size_t, std::vector<Ranked>> by_cohort_;  // Last to first.
};

}  // namespace sluice
