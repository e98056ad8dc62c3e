#include "storage/snapshot_usage.h"

#include "storage/snapshot_tables.h"
#include "storage/usage/accounting.h"
#include "storage/usage/report.h"
#include "storage/usage/table.h"

namespace sluice::storage {
namespace {

// What happened after a position, up to a revision that may lie within a commit.
Result<UsageRows> usage_between(Snapshot& snapshot, const JournalPosition& position,
                                Revision until) {
  UsageRows usage;
  const auto whole_commits = snapshot.journal().sum_usage(position, until, usage);
  SLUICE_TRY(whole_commits);
  for (Revision reached = whole_commits->revision; reached < until;) {
    const auto page = snapshot.changes({.kind = Kind::Unit}, reached, until);
    SLUICE_TRY(page);
    for (const PastTransaction& transaction : page->transactions) {
      for (const Change& change : transaction.changes) {
        account_change(usage, change, transaction.time);
      }
    }
    reached = page->reached;
  }
  return usage;
}

Result<> scan_usage_at_head(Snapshot& snapshot, Timestamp from, const UsageVisit& visit) {
  const auto later = usage_between(snapshot, snapshot.positions().folded, snapshot.head());
  SLUICE_TRY(later);
  return scan_usage_table(snapshot.tables().current, *later, from, visit);
}

}  // namespace

Result<UsageReport> report_usage(Snapshot& snapshot, const UsageQuery& query, Timestamp now) {
  now = std::max(now, snapshot.positions().head.time);  // Wall time can step back.
  return make_usage_report(query, now, [&](Timestamp from, const UsageVisit& visit) {
    return scan_usage_at_head(snapshot, from, visit);
  });
}

Result<> scan_hourly_usage(Snapshot& snapshot, Revision at, const UsageVisit& visit) {
  SLUICE_TRY(snapshot.require_kept(at));
  SnapshotTables& tables = snapshot.tables();
  const bool recent = at >= tables.folded.revision;
  return usage_between(snapshot, recent ? tables.folded : tables.floor, at)
      .and_then([&](const UsageRows& later) {
        return scan_hourly_usage(recent ? tables.current : tables.base, later, visit);
      })
      .map_error([&](const Error& error) {
        return error.code == Code::Damaged ? snapshot.directory().with_advice(error) : error;
      });
}

Result<UsageRows> running_usage(Snapshot& snapshot) {
  UsageRows running;
  SLUICE_TRY(scan_usage_at_head(snapshot, UsageKey::running,
                                [&](const UsageKey& key, const UsageRow& row) {
                                  running[key] = row;
                                  return Result<>();
                                }));
  return running;
}

}  // namespace sluice::storage
