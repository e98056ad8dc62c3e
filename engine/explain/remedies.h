#pragma once

#include "engine/explain/scratch_engine.h"
#include "engine/explain/shortage.h"

namespace sluice::explain {

// Adds the least priority, for each flavor the least quota, and that time limit, where they would
// admit the unit now. It leaves the scratch engine as it was. Requires no doubt, and a pending unit
// with these choices.
void add_remedies(ScratchEngine& scratch, const std::vector<Choice>& choices,
                  std::optional<Duration> time_limit, std::int64_t work, Explanation& explanation);

}  // namespace sluice::explain
