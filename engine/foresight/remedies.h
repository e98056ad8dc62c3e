#pragma once

#include "engine/foresight/rehearsal.h"
#include "engine/foresight/shortage.h"

namespace sluice::foresight {

// Adds the least priority, and for each flavor the least quota, that would admit the unit now. It
// leaves the rehearsal as it was. Requires no doubt, and a pending unit with these choices.
void add_remedies(Rehearsal& rehearsal, const std::vector<Choice>& choices, std::int64_t work,
                  Explanation& explanation);

}  // namespace sluice::foresight
