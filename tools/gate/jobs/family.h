#pragma once

#include <functional>

#include "tools/gate/jobs/pass.h"

// How jobs and pods belong to the jobs that made them.
namespace sluice::gate {

// The job of that kind, namespace and name, or null.
using FindJob =
    std::function<Result<codec::Json>(const manifests::KindRow&, const Text&, const Text&)>;

// The job whose unit counts the pods of this child, or null if none of its ancestors is queued.
Result<codec::Json> queued_ancestor(const manifests::KindTable& kinds, const codec::Json& child,
                                    const FindJob& find);

// Makes a child queue by itself.
void mark_parent_unqueued(codec::Json& child);

// Fills in View::parentage from View::job.
Result<> trace_parentage(View& view, const manifests::KindTable& kinds, const FindJob& find);

// Whether the job may have run without a start by the gate, which labels its pod templates.
bool may_have_unlabelled_pods(const View& view);

// For a pod without the label names::job_uid. The job need not exist any more.
bool is_pod_of_job(const manifests::KindTable& kinds, const codec::Json& pod, const Subject& job,
                   const FindJob& find);

}  // namespace sluice::gate
