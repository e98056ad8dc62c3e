#pragma once

#include "tools/gate/jobs/family.h"

// What the webhook does with a job or a pod that is being created.
namespace sluice::gate {

// A cache is believed if it lets the object pass. Otherwise the API server is asked.
struct JobFinders {
  FindJob cached;
  FindJob fresh;
};

// A JSON Patch (RFC 6902) that holds it, and removes the annotations that only the gate may write.
// The list is empty for an object without the queue label, and for a part of a queued job. Invalid,
// with the field, if the object could never be queued.
Result<codec::Json> hold_patch(const manifests::KindTable& kinds, const manifests::KindRow& kind,
                               const codec::Json& object, const JobFinders& find);

// A JSON Patch that puts it in its namespace's default queue.
codec::Json default_queue_patch(const codec::Json& object);

// A JSON Patch that gives a maker's template the maker's queue and priority class, so that what it
// makes is held. Invalid for any other kind.
Result<codec::Json> inherit_patch(const codec::Json& object);

// Whether the pod is from the template of a start that is over. An operator that lags makes such
// pods, possibly after their quota has gone to another job.
Result<bool> is_late_pod(const manifests::KindTable& kinds, const codec::Json& pod,
                         const JobFinders& find);

}  // namespace sluice::gate
