#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tools/gate/jobs/pass.h"

// What a job or a pod group asks for, and the unit that follows from it.
namespace sluice::gate {

struct Demand {
  codec::Json object;  // The job, or a group's first pod. Its labels and annotations count.
  std::vector<manifests::JobPodSet> pod_sets;
  std::optional<std::int32_t> min_count;
  std::optional<std::int32_t> time_limit_seconds;
  Text pod_priority_class;
};

// Invalid, with the field, if the job or the lone pod cannot be queued.
Result<Demand> demand_of(const manifests::KindRow& kind, const codec::Json& job);

// The number of pods that a pod says its group has.
Result<std::int32_t> group_size_of(const codec::Json& pod);

// Equal for pods that may stand in for each other.
Text shape_of(const codec::Json& pod_template);
// The name that a gated pod of a group would give its pod set: its role hash, or else its shape.
Text wished_pod_set(const codec::Json& pod);
// The unit's pod set whose requests and placement are those of that pod, or empty if none is.
Text matching_pod_set(const Object& unit, const codec::Json& pod);

// A new unit, without owners. Fails while a class that it names is missing.
Result<Box<Definition>> unit_for(const Subject& subject, const Demand& demand,
                                 const Surroundings& surroundings);

// Whether the unit was made from this demand, whatever the cluster's defaults were then.
bool was_made_from(const Object& unit, const Demand& demand);
// Whether a reservation for the one would serve the other.
bool asks_the_same(const Object& unit, const Definition& wanted);

// The stored unit with what `wanted` says. With `keep_reservation`, only with that part of it which
// may change while quota is reserved. Empty if that changes nothing.
Box<Definition> revised_unit(const Object& unit, const Definition& wanted, bool keep_reservation);

}  // namespace sluice::gate
