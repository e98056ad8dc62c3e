#include "engine/books/demand.h"

#include "engine/books/unit_state.h"
#include "engine/quota/requests.h"

namespace sluice {

Demand demand_of(const Object& unit, const ResourceSettings& settings) {
  Demand demand;
  for (const PodSet& pod_set : spec_of(unit).pod_sets) {
    Amounts per_pod;
    if (!pod_set.spot) {
      per_pod = per_pod_amounts(pod_set.pod.requests, settings);
      add_to(per_pod, pods_resource, 1);
    }
    demand.push_back({&pod_set, std::move(per_pod), pods_left(unit, pod_set)});
  }
  return demand;
}

}  // namespace sluice
