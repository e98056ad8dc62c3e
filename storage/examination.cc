#include "storage/examination.h"

#include <fmt/core.h>

#include "storage/snapshot_parts.h"
#include "storage/table_format.h"

namespace sluice::storage {
namespace {

// A server may replace files while a reader is opening them.
constexpr int tries_beside_server = 10;

// Lost commits can only be among the newest: the manifest vouches for the older files, and a start
// replays nothing before the position of `current`.
Result<> check_recent_commits(Snapshot::Parts& parts, Revision mark) {
  const Revision flushed = entry_revision(parts.database->last_flushed_entry());
  Revision reached = std::max(parts.floor.revision, std::min(flushed, parts.folded.revision));
  while (reached < parts.head.revision) {
    const auto entry = parts.journal.entry(next(reached));
    SLUICE_TRY(entry);
    reached = entry->header.end.revision;
  }
  if (reached >= mark) return {};
  return fail(Code::Damaged,
              fmt::format("the log in {} ends at revision {}, but revision {} was durable",
                          parts.directory.database(), number(reached), number(mark)));
}

Result<Examination> examine(const Directory& directory, Uid id, Database::Access access) {
  // Before the database, so that it is never ahead of it.
  const auto mark = directory.read_mark();
  SLUICE_TRY(mark);
  auto database = Database::open(directory, access);
  SLUICE_TRY(database);
  auto snapshot = Snapshot::Parts::open(directory, id, std::move(*database));
  SLUICE_TRY(snapshot);
  SLUICE_TRY(check_recent_commits(snapshot->parts(), *mark));
  return Examination{std::move(*snapshot), *mark};
}

}  // namespace

Result<Examination> examine_stopped(const Directory& directory, Uid id) {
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

  auto examination =
      examine(directory, id, *in_log ? Database::Access::ReadTorn : Database::Access::Read);
  if (examination) {
    examination->torn_log = *in_log;
  } else if (examination.error().code == Code::Damaged) {
    for (const std::optional<LogFault>& fault : {*in_log, in_manifest}) {
      if (fault) examination.error().message.insert(0, describe(*fault) + ", and ");
    }
  }
  return examination;
}

Result<Examination> examine_running(const Directory& directory, Uid id) {
  SLUICE_TRY(require_known_table_formats(directory));
  auto examination = examine(directory, id, Database::Access::ReadBeside);
  for (int tries = 1; !examination && tries < tries_beside_server; ++tries) {
    examination = examine(directory, id, Database::Access::ReadBeside);
  }
  SLUICE_TRY(examination);
  Snapshot::Parts& parts = examination->snapshot.parts();
  // Only durable commits are folded.
  parts.head = parts.folded;
  if (examination->mark > parts.head.revision) {
    const auto marked = parts.journal.entry(examination->mark);
    SLUICE_TRY(marked);
    parts.head = marked->header.end;
  }
  return examination;
}

}  // namespace sluice::storage
