#pragma once

#include "engine/admission/assignment.h"
#include "engine/admission/preemption.h"

namespace sluice {

enum class Verdict : std::uint8_t {
  NoFit,
  Blocked,  // It lacks quota that preemption could supply, and has no victims.
  Evict,    // It has victims, or they are evicted already.
  Fit,
};

struct Judgement {
  Verdict verdict = Verdict::NoFit;
  Assignment assignment;
  Victims victims;

  bool can_act() const { return verdict >= Verdict::Evict; }
};

// What could be done for the unit now, at full size or else with fewer pods or later flavors. If
// nothing, this is its judgement at full size. Requires an active queue.
Judgement judge(const Contender& contender);

// Every pod that is not reclaimable.
Counts full_counts(const Demand& demand);

}  // namespace sluice
