#pragma once

#include <functional>

#include "engine/model/usage.h"
#include "storage/usage/rows.h"

namespace sluice::storage {

// Visits the rows from an hour on, and then the running rows.
using UsageScan = std::function<Result<>(Timestamp from, const UsageVisit& visit)>;

// Units that are still charged count up to `now`. It reads every row from `query.since` on, and
// fails with TooLarge if those, or the totals of the report, are too many.
Result<UsageReport> make_usage_report(const UsageQuery& query, Timestamp now,
                                      const UsageScan& scan);

}  // namespace sluice::storage
