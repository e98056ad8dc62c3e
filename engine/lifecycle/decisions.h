#pragma once

#include <vector>

#include "engine/admission/round.h"
#include "engine/lifecycle/draft.h"

// The changes with which a round's decision takes effect, and with which its marks end.
namespace sluice {

void carry_out(Draft& draft, const Decision& decision);

// The trees for which the change is an input, perhaps with repeats. An input comes from outside the
// circle of preempting, releasing and reserving. Only that lets a unit which has preempted do so
// again, which is why preemption always ends.
std::vector<Key> roots_with_input(const Change& change, Books& books);
void clear_marks(Draft& draft, const Key& root);

}  // namespace sluice
