#pragma once

#include "storage/offline/progress.h"
#include "storage/snapshot.h"

namespace sluice::storage {

// Damaged unless the table `live` has the rows that follow from the objects, and no others. Beside
// a server it checks nothing, since the table may hold changes that the snapshot hides.
Result<> check_live_table(Snapshot& snapshot, const Progress& progress);

}  // namespace sluice::storage
