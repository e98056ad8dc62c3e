#include "engine/quota/share.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sluice {

Excess excess_of(const QuotaNode& node, UsageKind kind) {
  Excess excess(node.parent != nullptr ? node.parent->pools.size() : 0);
  if (excess.empty()) return excess;
  for (const Cell& cell : node.cells) {
    excess[cell.resource] += std::max<Load>(0, cell.usage(kind) - cell.subtree);
  }
  return excess;
}

Share share_at(const QuotaNode& node, const Excess& excess) {
  double ratio = 0;
  for (std::size_t resource = 0; resource < excess.size(); ++resource) {
    const double pool = node.parent->pools[resource];
    if (pool != 0) ratio = std::max(ratio, static_cast<double>(excess[resource]) * 1000 / pool);
  }
  if (ratio == 0) return {};
  if (node.weight == 0) return {.weightless = true, .value = ratio};
  return {.value = ratio / node.weight};
}

Load ordinal(Share share) {
  // The bits of doubles that are not negative are in the order of their values.
  return (Load{share.weightless ? 1 : 0} << 64) + std::bit_cast<std::int64_t>(share.value);
}

std::int64_t rounded(Share share) {
  if (share.weightless || share.value >= static_cast<double>(unlimited)) return unlimited;
  return static_cast<std::int64_t>(std::ceil(share.value));
}

}  // namespace sluice
