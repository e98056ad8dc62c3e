#pragma once

#include <cstdint>

#include "tools/gate/jobs/pass.h"

// What a start adds to a job or a pod, and how it is taken away again.
namespace sluice::gate {

// These require a reserved unit.
Text stamp_for(const Object& unit);
std::int32_t admitted_count(const Object& unit, const Text& pod_set);  // 0 if it has no such set.

// Both fail as NotFound while a flavor is missing, and as Invalid if a key would get two values.
// The job must be as its user wrote it. It comes back unsuspended and stamped.
Result<codec::Json> started_job(const View& view, const Surroundings& surroundings);
Result<codec::Json> started_pod(const View& view, const Surroundings& surroundings,
                                const codec::Json& pod, const Text& pod_set);

// A job that Kueue has started for that unit, stamped as if the gate had.
codec::Json adopted_job(const View& view);

// The job without its stamp and without what the start added. It is as suspended as it was.
codec::Json restored_job(const manifests::KindRow& kind, const codec::Json& job);

}  // namespace sluice::gate
