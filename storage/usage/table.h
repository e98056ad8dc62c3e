#pragma once

#include "storage/db/database.h"
#include "storage/usage/rows.h"

// The usage totals as `current` and `base` hold them, beside their objects.
namespace sluice::storage {

// Adds the hourly rows of `more` to the table's, and updates its running rows. Adding twice would
// count twice, so the batch must also move the table's position. Requires that earlier batches have
// been written.
Result<> write_usage(Database& database, Database::Batch& batch, Table table,
                     const UsageRows& more);

// Visits the sum of a table's rows and `later`, in key order, from the hour `from` on. The running
// rows come last, and empty rows are left out.
//
// A scan from Timestamp::min() also checks the table against the digest in its position, and ends
// with Damaged if they differ.
Result<> scan_usage_table(Cursor& table, const UsageRows& later, Timestamp from,
                          const UsageVisit& visit);

// Such a checked scan of all hours, without the running rows. With no `visit`, it only checks.
Result<> scan_hourly_usage(Cursor& table, const UsageRows& later, const UsageVisit& visit = {});

}  // namespace sluice::storage
