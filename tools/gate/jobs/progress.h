#pragma once

#include <string_view>

#include "tools/gate/jobs/demand.h"

// What a job's status says of its pods.
namespace sluice::gate {

// "Succeeded" or "Failed", or empty while the job has not ended.
std::string_view outcome_of(const manifests::KindRow& kind, const codec::Json& job);

// Whether the operator of a suspended job has seen that, and so will make no more pods.
bool shows_stop(const manifests::KindRow& kind, const codec::Json& job);

// Whether all of its pods are ready or have succeeded.
bool shows_ready(const manifests::KindRow& kind, const codec::Json& job);

// For each pod set, the pods that the job will not need again.
List<ReclaimablePods> reclaimable_of(const manifests::KindRow& kind, const Demand& demand);

}  // namespace sluice::gate
