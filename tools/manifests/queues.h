#pragma once

#include <vector>

#include "tools/manifests/source.h"

namespace sluice::manifests {

// The same documents, with the Queues of Volcano and kube-batch replaced by cohorts, cluster queues
// and local queues. They join those of earlier commands, which are written again if their quota
// changes. Jobs must be units already.
Result<std::vector<Source>> with_queues_converted(std::vector<Source> sources,
                                                  const Options& options);

}  // namespace sluice::manifests
