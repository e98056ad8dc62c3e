#pragma once

#include <functional>

#include "storage/live_table.h"
#include "storage/store.h"

namespace sluice::storage {

// Visits every object but the finished units, light and in key order, and returns the totals of
// those. Other threads decode, which is most of the work; this one reads and calls `visit`.
// Requires a store of the newest format that is folded to its head, as one is when it opens.
Result<FinishedTotals> load_objects(const Store& store,
                                    const std::function<Result<>(ObjectPtr)>& visit);

}  // namespace sluice::storage
