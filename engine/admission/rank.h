#pragma once

#include "engine/books/unit_state.h"
#include "engine/quota/share.h"

namespace sluice {

// Orders the entries of a round; the lowest goes first. Under fair sharing it orders only those of
// one cohort's children, and the level says whether the child borrows.
struct Rank {
  int level = 0;  // How far it borrows.
  Share share;    // With the entry admitted. Zero without fair sharing.
  TryOrder order;
  auto operator<=>(const Rank&) const = default;
};

}  // namespace sluice
