#pragma once

#include <functional>

#include "storage/snapshot.h"

namespace sluice::storage {

// As a scan of every object at the head, for a start. Other threads decode, which is most of the
// work; this one reads and calls `visit`.
Result<> load_objects(Snapshot& snapshot, const std::function<Result<>(ObjectPtr)>& visit);

}  // namespace sluice::storage
