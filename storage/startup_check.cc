#include "storage/startup_check.h"

#include <fmt/core.h>

#include "storage/db/table_format.h"
#include "storage/journal.h"

namespace sluice::storage {
namespace {

// A server may replace files while a reader is opening them.
constexpr int tries_beside_server = 10;

// Lost commits can only be among the newest: the manifest vouches for the older files, and a start
// replays nothing before the position of `current`.
Result<> check_recent_commits(Snapshot& snapshot, Revision mark) {
  const Revision flushed = entry_revision(snapshot.database().last_flushed_entry());
  Revision reached =
      std::max(snapshot.floor(), std::min(flushed, snapshot.positions().folded.revision));
  while (reached < snapshot.head()) {
    const auto entry = snapshot.journal().entry(next(reached));
    SLUICE_TRY(entry);
    reached = entry->header.end.revision;
  }
  if (reached >= mark) return {};
  return fail(Code::Damaged,
              fmt::format("the log in {} ends at revision {}, but revision {} was durable",
                          snapshot.directory().database(), number(reached), number(mark)));
}

Result<CheckedStore> open_and_check(const Directory& directory, const Identity& identity,
                                    Database::Access access) {
  // The mark is read first, so that it is never ahead of the database.
  const auto mark = directory.read_high_water_mark();
  SLUICE_TRY(mark);
  auto database = Database::open(directory, access, {identity.format});
  SLUICE_TRY(database);
  auto snapshot = Snapshot::open(directory, identity.id, std::move(*database));
  SLUICE_TRY(snapshot);
  SLUICE_TRY(check_recent_commits(*snapshot, *mark));
  if (snapshot->database().has_live_table()) {
    Cursor live = snapshot->database().cursor(Table::Live);
    const auto position = read_position(live);
    SLUICE_TRY(position);
    SLUICE_TRY(require_in_journal(*position, snapshot->positions()));
  }
  return CheckedStore{std::move(*snapshot), *mark};
}

}  // namespace

Result<CheckedStore> check_stopped_store(const Directory& directory, const Identity& identity) {
  if (!directory.disk().exists(directory.database()).value_or(true)) {
    return fail(Code::Damaged, directory.database() + " is missing");
  }
  SLUICE_TRY(require_known_table_formats(directory));
  const auto in_log = scan_logs(directory);
  SLUICE_TRY(in_log);
  if (*in_log && !(*in_log)->torn) {
    return fail(Code::Damaged, describe(**in_log) + ", and later commits follow");
  }
  // RocksDB says it better if there is no manifest to scan.
  const auto scanned = scan_manifest(directory);
  if (!scanned && scanned.error().code != Code::Damaged) return tl::unexpected(scanned.error());
  const std::optional<LogFault> in_manifest = scanned.value_or(std::nullopt);
  if (in_manifest && !in_manifest->torn) {
    return fail(Code::Damaged, describe(*in_manifest) + ", and later records follow");
  }

  auto checked = open_and_check(directory, identity,
                                *in_log ? Database::Access::ReadTorn : Database::Access::Read);
  if (checked) {
    checked->torn_log = *in_log;
  } else if (checked.error().code == Code::Damaged) {
    for (const std::optional<LogFault>& fault : {*in_log, in_manifest}) {
      if (fault) checked.error().message.insert(0, describe(*fault) + ", and ");
    }
  }
  return checked;
}

Result<CheckedStore> check_running_store(const Directory& directory, const Identity& identity) {
  SLUICE_TRY(require_known_table_formats(directory));
  auto checked = open_and_check(directory, identity, Database::Access::ReadBeside);
  for (int tries = 1; !checked && tries < tries_beside_server; ++tries) {
    checked = open_and_check(directory, identity, Database::Access::ReadBeside);
  }
  SLUICE_TRY(checked);
  Snapshot& snapshot = checked->snapshot;
  // Only durable commits are folded.
  JournalPosition durable = snapshot.positions().folded;
  if (checked->high_water_mark > durable.revision) {
    const auto marked = snapshot.journal().entry(checked->high_water_mark);
    SLUICE_TRY(marked);
    durable = marked->header.end;
  }
  snapshot.end_at(durable);
  return checked;
}

}  // namespace sluice::storage
