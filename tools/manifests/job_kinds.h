#pragma once

#include <span>
#include <string_view>

#include "tools/manifests/fields.h"
#include "tools/manifests/job.h"

namespace sluice::manifests {

// How files of one kind of job are read. Most kinds need only their row of the KindTable; some say
// more in a file than the gate acts on, such as gang minimums and queues of their own.
struct JobKind {
  std::string_view groups;  // API groups, with spaces between them. Empty for any.
  std::string_view kind;    // Empty for the training jobs, which are known by their shape.
  std::string_view type;    // Of the document: one of `types`, or of Kubernetes.
  std::span<const StructType> types;
  void (*read)(Job& job, const Cursor& root);
  bool pods_give_class = false;  // Also when no label puts the job under Kueue.
};

inline constexpr std::string_view job_kinds =
    "Job (batch/v1 or Volcano's), Pod, JobSet, RayJob, RayCluster, PodGroup, Queue, "
    "and any training job with a spec.*ReplicaSpecs";

// Null if the document is of no job kind. A PodGroup whose rules are unknown is the source's fault.
const JobKind* job_kind_of(Source& source, const KindRow* table_row);

}  // namespace sluice::manifests
