#pragma once

#include "tools/manifests/paths.h"
#include "tools/replay/workload.h"

namespace sluice::replay {

// A log in the Standard Workload Format. Processors become cpu.
Result<Workload> read_swf(const manifests::FileText& file);

}  // namespace sluice::replay
