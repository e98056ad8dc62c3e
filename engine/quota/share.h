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

// What a node borrows of each of its tree's resources. Empty for a root.
using Excess = absl::InlinedVector<Load, 8>;
Excess excess_of(const QuotaNode& node, UsageKind kind = UsageKind::Planned);

Share share_at(const QuotaNode& node, const Excess& excess);
inline Share share_of(const QuotaNode& node, UsageKind kind = UsageKind::Planned) {
  return share_at(node, excess_of(node, kind));
}

// An integer that compares as the share does.
Load ordinal(Share share);

// For a status. Decisions use the exact share.
std::int64_t rounded(Share share);

}  // namespace sluice
