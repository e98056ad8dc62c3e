#pragma once

#include <set>

#include "tools/manifests/paths.h"
#include "tools/replay/workload.h"

namespace sluice::replay {

// A table of jobs with named columns, as docs/replay.md describes it. A column may be named for one
// of `resources`; any other that means nothing is ignored, with a warning.
Result<Workload> read_csv(const manifests::FileText& file, const std::set<Text>& resources);

}  // namespace sluice::replay
