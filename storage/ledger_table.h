#pragma once

#include <functional>

#include "storage/database.h"
#include "storage/ledger.h"
#include "storage/snapshot.h"

// The ledger as `current` and `base` hold it, beside their objects.
namespace sluice::storage {

// Adds the hours of `more` to the table's, and keeps its running rows. Adding twice would count
// twice, so the batch must also move the table's position, and the last one must have been written.
Result<> write_ledger(Database& database, Database::Batch& batch, Table table, const Ledger& more);

using LedgerVisit = std::function<Result<>(const LedgerKey&, const LedgerRow&)>;
LedgerVisit hours_only(LedgerVisit visit);  // Skips the running rows.

// Visits, in order, the rows of a table plus the hours of `later`, from the hour `from` on. The
// running rows come last. Empty rows are left out.
//
// From the very first hour, it also checks the table: if that is not what its position says, the
// last result is Damaged.
Result<> scan_ledger(Cursor& table, const Ledger& later, Timestamp from, const LedgerVisit& visit);

// The same for the ledger as of a kept revision.
Result<> scan_ledger(Snapshot& snapshot, Revision at, Timestamp from, const LedgerVisit& visit);

// Visits every hour as of a kept revision, and no running row: all that a copy needs.
Result<> scan_hours(Snapshot& snapshot, Revision at, const LedgerVisit& visit);

}  // namespace sluice::storage
