#pragma once

#include "engine/model/usage.h"
#include "storage/snapshot.h"

namespace sluice::storage {

// Units that are charged at the head count up to `now`. The work follows the hours of each queue
// from `query.since` on; past a bound on that, or on the report's size, it is TooLarge.
Result<UsageReport> report_usage(Snapshot& snapshot, const UsageQuery& query, Timestamp now);

}  // namespace sluice::storage
