#pragma once

#include "storage/offline/progress.h"
#include "storage/snapshot.h"
#include "tools/replay/workload.h"

namespace sluice::replay {

// The units that have run and ended, among those of the store's oldest state and of its journal.
Result<Workload> read_history(storage::Snapshot& snapshot, const storage::Progress& progress);

}  // namespace sluice::replay
