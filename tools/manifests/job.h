#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tools/manifests/source.h"

// Other systems' jobs and pod groups, and the units that they become.
namespace sluice::manifests {

// Some like pods of a job.
struct Replicas {
  Text name;
  std::int32_t count = 1;
  std::optional<std::int32_t> minimum;  // Fewer of these would not do, whatever the job's minimum.
  bool spot = false;
  codec::Json pod;
  codec::SourceLines lines;  // Of the template.
};

// The fewest pods with which a job may start.
struct GangMinimum {
  std::int64_t pods = 0;
  Cursor given_at;
};

struct Job {
  Source* source = nullptr;
  bool is_pod_group = false;
  Text ns;
  Text name;
  Text group;  // The pod group that it names; for a pod group, the job that owns it.
  std::vector<Replicas> replicas;
  std::optional<GangMinimum> minimum;
  Text queue;
  Text fallback_queue = "default";
  std::optional<std::int32_t> priority;
  std::optional<PriorityClassRef> priority_class;
  std::optional<std::int32_t> execution_seconds_max;
  bool queuing_condition = false;
};

inline constexpr std::string_view job_kinds =
    "Job (batch/v1 or Volcano's), PodGroup, and any training job with a spec.*ReplicaSpecs";

// Empty if the document is of no job kind. Faults are left in the source.
std::optional<Job> read_job(Source& source, const Options& options);

// Whether a job's label or annotation asks for something that sluice lacks.
bool lacks_equivalent(std::string_view key);

// Replaces the documents of jobs with those of units. A pod group and the jobs that name it become
// one unit in the first job's place; the documents of the others become null.
Result<> turn_jobs_into_units(std::vector<Source>& sources, const Options& options);

}  // namespace sluice::manifests
