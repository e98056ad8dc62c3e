#pragma once

#include <functional>

#include "storage/snapshot.h"

namespace sluice::storage {

// Visits every object at the head, as Snapshot::scan() does, but fast enough for a start. Other
// threads decode, which is most of the work; this one reads and calls `visit`.
Result<> load_objects(Snapshot& snapshot, const std::function<Result<>(ObjectPtr)>& visit);

}  // namespace sluice::storage
