#include "storage/backup.h"

#include <fmt/core.h>

#include "storage/ledger_table.h"
#include "storage/offline.h"
#include "storage/seed.h"
#include "storage/snapshot_parts.h"
#include "storage/table_check.h"

// A generation is a store that follows its source: it starts from the objects at the source's floor
// and appends the same entries. So it needs no help from a server, and every command can read it.
namespace sluice::storage {
namespace {

constexpr std::size_t backup_batch_bytes = 4 * limits::mib;

Result<bool> passes_through(Snapshot::Parts& store, const JournalPosition& position) {
  if (position.revision <= store.floor.revision) return position == store.floor;
  if (position.revision > store.head.revision) return false;
  return store.journal.entry(position.revision).map([&](const Entry& entry) {
    return entry.header.end == position;
  });
}

// Not if the source has trimmed what the generation lacks, or was itself put back to an older copy.
Result<bool> can_continue(const Directory& generation, Snapshot::Parts& source) {
  auto kept = open_read_only(generation.path(), generation.shared_disk());
  SLUICE_TRY(kept);
  if (kept->id != source.id) {
    return fail(Code::AlreadyExists,
                fmt::format("{} is a backup of store {}, not of {}; name another directory",
                            generation.path(), to_string(kept->id), to_string(source.id)));
  }
  Snapshot::Parts& backup = kept->snapshot.parts();
  return backup.head.revision <= source.head.revision ? passes_through(source, backup.head)
                                                      : passes_through(backup, source.head);
}

Result<> copy_floor(Snapshot& source, const Directory& generation, const Progress& progress) {
  const auto seed = Seed::begin(generation, Seed::Purpose::Copy);
  SLUICE_TRY(seed);
  Tally tally(progress, "objects copied");
  SLUICE_TRY(source.scan({}, source.floor(), [&](const ObjectPtr& object) {
    return tally.add().and_then([&] { return (*seed)->add(*object); });
  }));
  SLUICE_TRY(scan_hours(source, source.floor(),
                        [&](const auto& key, const auto& row) { return (*seed)->add(key, row); }));
  return (*seed)->finish({source.parts().id, /*backup=*/true}, source.parts().floor);
}

// Returns the bytes copied.
Result<std::uint64_t> copy_journal(Snapshot::Parts& source, const Directory& generation,
                                   const Progress& progress) {
  const auto opened = Store::open({.directory = generation.path(),
                                   .reserve_bytes = 0,
                                   .backup = true,
                                   .disk = generation.shared_disk()});
  SLUICE_TRY(opened);
  Store& backup = **opened;
  const JournalPosition start = backup.head();
  Tally tally(progress, "commits copied");
  std::vector<std::string> entries;
  for (JournalPosition reached = start; reached.revision < source.head.revision;) {
    const auto entry = source.journal.entry_after(reached).map_error(
        [&](const Error& error) { return source.directory.explained(error); });
    SLUICE_TRY(entry);
    SLUICE_TRY(tally.add());
    entries.emplace_back(entry->bytes);
    reached = entry->header.end;
    if (reached != source.head && reached.bytes - backup.head().bytes < backup_batch_bytes)
      continue;
    SLUICE_TRY(backup.append(entries));
    entries.clear();
    while (backup.unfolded_bytes() > 0) SLUICE_TRY(backup.fold());
  }
  SLUICE_TRY(backup.close());
  return backup.head().bytes - start.bytes;
}

// Returns its head.
Result<Revision> check_generation(const Directory& generation, const Progress& progress) {
  auto written = open_read_only(generation.path(), generation.shared_disk());
  SLUICE_TRY(written);
  Findings findings;
  SLUICE_TRY(check_tables(written->snapshot, findings, progress));
  if (findings.empty()) return written->snapshot.head();
  return fail(Code::Damaged,
              fmt::format("the backup in {} does not verify: {}; check the store with `sluice "
                          "store verify`, and back up to a new directory",
                          generation.path(), findings.lines().front()));
}

Result<BackupReport> bring_up_to_date(Snapshot& source, const Directory& generation,
                                      const Progress& progress) {
  const auto bytes = copy_journal(source.parts(), generation, progress);
  SLUICE_TRY(bytes);
  const auto head = check_generation(generation, progress);
  SLUICE_TRY(head);
  return BackupReport{*head, *bytes};
}

Result<BackupReport> add_generation(Snapshot& source, const Directory& backup,
                                    const Progress& progress) {
  const Directory partial = backup.partial_generation();
  SLUICE_TRY(backup.disk().remove(partial.path()));
  SLUICE_TRY(copy_floor(source, partial, progress));
  const std::uint64_t floor_bytes = backup.disk().size(partial.path());
  auto report = bring_up_to_date(source, partial, progress);
  SLUICE_TRY(report);
  report->bytes += floor_bytes;
  SLUICE_TRY(backup.finish_generation());
  return report;
}

}  // namespace

Result<BackupReport> back_up(Snapshot& source, const std::string& directory,
                             const Progress& progress) {
  const Directory backup(directory, source.parts().directory.shared_disk());
  const auto contents = backup.contents();
  SLUICE_TRY(contents);
  if (*contents != Directory::Contents::Nothing && *contents != Directory::Contents::Backup) {
    return fail(Code::AlreadyExists,
                backup.path() + " is neither empty nor a backup; name another directory");
  }
  SLUICE_TRY(source.parts().directory.require_outside(backup));
  const auto lock = backup.lock();
  SLUICE_TRY(lock);
  const auto generations = backup.generations();
  SLUICE_TRY(generations);
  if (!generations->empty()) {
    const auto continues = can_continue(generations->back(), source.parts());
    SLUICE_TRY(continues);
    if (*continues) return bring_up_to_date(source, generations->back(), progress);
  }
  return add_generation(source, backup, progress);
}

}  // namespace sluice::storage
