#pragma once

#include <map>
#include <span>
#include <vector>

#include "tools/manifests/job.h"

// A pod group and its jobs are one unit, even if they come in separate commands. So that unit keeps
// their documents in an annotation, and has a label by which the next command finds it.
//
// A unit is open while it lacks its group, its jobs, or pods for the group's minimum; one with jobs
// is gated meanwhile. Jobs join the open unit. Any other unit keeps the jobs that it has.
namespace sluice::manifests {

// By the source whose place they take. One without a unit of its own is absent.
using UnitsBySource = std::map<const Source*, std::vector<Source>>;

// The units of all these jobs and pod groups, whether they are in a group or not.
Result<UnitsBySource> join_pod_groups(std::span<const Job> jobs, const Options& options);

}  // namespace sluice::manifests
