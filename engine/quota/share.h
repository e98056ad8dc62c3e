#pragma once

#include <compare>
#include <cstdint>

#include "engine/quota/tree.h"

namespace sluice {

// How much a node borrows of its most borrowed resource, in thousandths of what its parent could
// lend, divided by its weight.
struct Share {
  bool weightless = false;  // It borrows with weight 0, which puts it above all that do not.
  double value = 0;

  auto operator<=>(const Share&) const = default;
};

Share share_of(const QuotaNode& node);

// For a status. Decisions use the exact share.
std::int64_t rounded(Share share);

}  // namespace sluice
