#pragma once

#include <absl/container/inlined_vector.h>

#include "engine/model/object.h"

namespace sluice {

// A queue that covers this resource counts pods as well.
inline constexpr std::string_view pods_resource = "pods";

struct PodSetDemand {
  const PodSet* pod_set = nullptr;
  Amounts per_pod;  // With one of `pods`. Empty for a spot pod set.
  std::int32_t count = 0;

  // The fewest pods that admission could settle for.
  std::int32_t count_min() const { return std::min(count, pod_set->min_count.value_or(count)); }
};

// What a unit asks of quota, one entry for each pod set. It points into the unit.
using Demand = absl::InlinedVector<PodSetDemand, 2>;

Demand demand_of(const Object& unit, const ResourceSettings& settings);

}  // namespace sluice
