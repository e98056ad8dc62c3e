#pragma once

#include <vector>

#include "tools/manifests/job.h"

// Plain pods, as files have them.
namespace sluice::manifests {

// Replaces the Pods of each of Kueue's pod groups by one job of the group's name. A group whose
// pods are not all there is its first pod's fault.
void join_plain_pods(std::vector<Job>& jobs);

}  // namespace sluice::manifests
