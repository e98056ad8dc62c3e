#pragma once

#include "engine/explain/scratch_engine.h"
#include "engine/explain/shortage.h"

namespace sluice::explain {

// Adds the least priority, and for each flavor the least quota, that would admit the unit now. It
// leaves the scratch engine as it was. Requires no doubt, and a pending unit with these choices.
void add_remedies(ScratchEngine& scratch, const std::vector<Choice>& choices, std::int64_t work,
                  Explanation& explanation);

}  // namespace sluice::explain
