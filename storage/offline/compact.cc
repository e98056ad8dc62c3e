#include "storage/offline/compact.h"

#include "storage/offline/generations.h"

namespace sluice::storage {

Result<CompactionReport> compact(const std::string& directory, const Retention& retention,
                                 Timestamp now, const Progress& progress) {
  const auto found = newest_store_in(Directory(directory));
  SLUICE_TRY(found);
  const Directory& newest = *found;
  // Opening would create a store where there is none.
  SLUICE_TRY(
      newest.identity().map_error([&](const Error& error) { return newest.with_advice(error); }));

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
