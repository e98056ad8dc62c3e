#include "engine/quota/share.h"

#include <algorithm>
#include <cmath>

namespace sluice {

Share share_of(const QuotaNode& node) {
  if (node.parent == nullptr || !node.is_over_on_any_pair()) return {};
  const std::vector<double>& pools = node.parent->pools;
  absl::InlinedVector<Load, 8> excess(pools.size());
  for (const Cell& cell : node.cells) {
    if (cell.is_over()) excess[cell.resource] += cell.usage() - cell.subtree;
  }
  double ratio = 0;
  for (std::size_t resource = 0; resource < pools.size(); ++resource) {
    if (pools[resource] == 0) continue;
    ratio = std::max(ratio, static_cast<double>(excess[resource]) * 1000 / pools[resource]);
  }
  if (ratio == 0) return {};
  if (node.weight == 0) return {.weightless = true, .value = ratio};
  return {.value = ratio / node.weight};
}

std::int64_t rounded(Share share) {
  if (share.weightless || share.value >= static_cast<double>(unlimited)) return unlimited;
  return static_cast<std::int64_t>(std::ceil(share.value));
}

}  // namespace sluice
