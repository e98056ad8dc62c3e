#include "storage/offline.h"

#include "storage/examination.h"
#include "storage/snapshot_parts.h"

namespace sluice::storage {

Result<ReadOnlyStore> open_read_only(const std::string& directory, std::shared_ptr<Disk> disk) {
  const auto stores = Directory(directory, std::move(disk)).stores();
  SLUICE_TRY(stores);
  const Directory& store = stores->back();
  const auto explained = [&](const Error& error) { return store.explained(error); };
  const auto identity = store.identity().map_error(explained);
  SLUICE_TRY(identity);

  bool in_use = store.in_use();
  auto examination = (in_use ? examine_running : examine_stopped)(store, identity->id);
  if (!in_use && store.in_use()) {
    in_use = true;  // A server has started meanwhile.
    examination = examine_running(store, identity->id);
  }
  if (!examination) return tl::unexpected(explained(examination.error()));
  return ReadOnlyStore{std::move(examination->snapshot),
                       store.path(),
                       identity->id,
                       format_version,
                       identity->backup,
                       in_use,
                       examination->torn_log.value_or(LogFault{}).file};
}

DiskUse disk_use(const ReadOnlyStore& store) {
  const Snapshot::Parts& parts = store.snapshot.parts();
  DiskUse use{parts.database->file_bytes(Table::Journal),
              parts.database->file_bytes(Table::Current), parts.database->file_bytes(Table::Base)};
  use.other = std::max(parts.directory.disk().size(store.directory), use.total()) - use.total();
  return use;
}

Result<CompactionReport> compact(const std::string& directory, const Retention& retention,
                                 Timestamp now, const Progress& progress) {
  const auto stores = Directory(directory).stores();
  SLUICE_TRY(stores);
  const Directory& newest = stores->back();
  // Opening would create a store where there is none.
  SLUICE_TRY(
      newest.identity().map_error([&](const Error& error) { return newest.explained(error); }));

  CompactionReport report{.bytes_before = newest.disk().size(newest.database())};
  {
    // The reserve is freed for this work. A server's next start sets it aside again.
    auto opened = Store::open(
        {.directory = newest.path(), .retention = retention, .reserve_bytes = 0, .backup = true});
    SLUICE_TRY(opened);
    Store& store = **opened;
    const std::uint64_t commits_before = store.floor().commits;
    do {
      report.floor = store.floor().revision;
      SLUICE_TRY(store.trim(now));
      if (progress && !progress("commits trimmed", store.floor().commits - commits_before)) break;
    } while (store.floor().revision != report.floor);
    SLUICE_TRY(store.compact());
    SLUICE_TRY(store.close());
    report.floor = store.floor().revision;
    report.head = store.head().revision;
  }
  report.bytes_after = newest.disk().size(newest.database());
  return report;
}

}  // namespace sluice::storage
