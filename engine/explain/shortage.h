#pragma once

#include <optional>
#include <vector>

#include "engine/admission/candidates.h"
#include "engine/explain/inquiry.h"

// What a waiting unit lacks in each flavor, and who has it. Each requires an active queue.
namespace sluice::explain {

// The flavors among which one pod set chooses, for one resource group.
struct Choice {
  std::vector<FlavorStanding> flavors;  // Without their queues and holders.
  std::optional<std::size_t> nearest;   // The suitable one that lacks least.
};

// At the fewest pods that the unit accepts, and beside its own hold, if it has one.
std::vector<Choice> choices_of(const Contender& contender);

// From fitting: whether there could never be enough, and then the part of the request that lacks.
std::pair<bool, double> distance(const ResourceStanding& resource);
bool is_short(const FlavorStanding& flavor);
const ResourceStanding& scarcest(const FlavorStanding& flavor);

// Fills in the queues and the holders.
void add_holders(const Inquiry& inquiry, Books& books, const Contender& contender,
                 FlavorStanding& flavor);

// The evicted units of the tree that are still charged for any of the pairs.
std::vector<const Object*> evicted_from(const CohortTree& tree, const std::vector<Pair>& pairs);

}  // namespace sluice::explain
