#pragma once

#include "engine/model/usage.h"
#include "storage/snapshot.h"
#include "storage/usage/rows.h"

// Reads the usage totals of a snapshot: a table's rows, plus those of the commits after it.
namespace sluice::storage {

// The report as of the head; see make_usage_report().
Result<UsageReport> report_usage(Snapshot& snapshot, const UsageQuery& query, Timestamp now);

// Visits every hourly row as of a kept revision, which is all that a copy of the store needs.
// Damaged if they do not agree with the journal.
Result<> scan_hourly_usage(Snapshot& snapshot, Revision at, const UsageVisit& visit);

// What each queue is charged at the head.
Result<UsageRows> running_usage(Snapshot& snapshot);

}  // namespace sluice::storage
