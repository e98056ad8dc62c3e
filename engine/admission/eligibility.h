#pragma once

#include "engine/model/queue.h"

namespace sluice {

// The first of the flavor's taints that neither the pod nor the flavor itself tolerates, or null.
const Taint* untolerated_taint(const FlavorSpec& flavor, const Box<Placement>& placement);

// Only the keys among the flavor's node labels count; the pod's other constraints are left to the
// scheduler that places it.
bool matches_nodes(const FlavorSpec& flavor, const Box<Placement>& placement);

inline bool is_eligible(const FlavorSpec& flavor, const Box<Placement>& placement) {
  return untolerated_taint(flavor, placement) == nullptr && matches_nodes(flavor, placement);
}

}  // namespace sluice
