#pragma once

#include <cstddef>
#include <span>

#include "engine/admission/line.h"

namespace sluice {

// Which of a round's entries goes first, as planned usage stands. Requires at least one.
// Without fair sharing: the one that borrows least far, then queue order. With it: the winner of a
// knockout from the leaves to the root, by share.
std::size_t first_entry(std::span<const Entry> entries, const Settings& settings);

}  // namespace sluice
