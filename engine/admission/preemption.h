#pragma once

#include <string_view>
#include <vector>

#include "engine/admission/candidates.h"

namespace sluice {

struct Victim {
  Candidate candidate;
  Needs usage;
  std::string_view reason;  // For its Preempted condition.
};
using Victims = std::vector<Victim>;

// Units and holds whose going would let `needs` fit, none of which could be spared. Empty if the
// policies allow no such set. Requires that the needs do not fit as planned usage stands.
Victims find_victims(const Contender& contender, const Needs& needs, Contested contested);

// The two ways to do so; fair sharing chooses between them.
Victims find_victims_by_priority(const Contender& contender, const Needs& needs,
                                 Contested contested);
Victims find_victims_by_share(const Contender& contender, const Needs& needs, Contested contested);

bool fits_nominal_quota(const Need& need);

// The victims so far of one attempt. Their usage counts as gone while it lasts.
class VictimSet {
 public:
  VictimSet(const Needs& needs, bool may_borrow) : needs_(needs), may_borrow_(may_borrow) {}

  void take(const Candidate& candidate, std::string_view reason);
  bool is_enough() const;
  // Spares those that later victims made needless. Requires is_enough().
  Victims trimmed();

 private:
  const Needs& needs_;
  bool may_borrow_;
  Victims victims_;
  TemporaryUsage gone_;
};

}  // namespace sluice
