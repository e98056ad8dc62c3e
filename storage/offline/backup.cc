#include "storage/offline/backup.h"

#include <fmt/core.h>

#include "storage/journal.h"
#include "storage/offline/copy_store.h"
#include "storage/offline/generations.h"
#include "storage/offline/read_only.h"

// A generation is a store that follows its source: it starts from the objects at the source's floor
// and appends the same entries. So it needs no help from a server, and every command can read it.
namespace sluice::storage {
namespace {

// Whether the store's kept history includes that very position.
Result<bool> passes_through(Snapshot& store, const JournalPosition& position) {
  if (position.revision <= store.floor()) return position == store.positions().floor;
  if (position.revision > store.head()) return false;
  return store.journal().entry(position.revision).map([&](const JournalEntry& entry) {
    return entry.header.end == position;
  });
}

// False if the source has trimmed what the generation lacks, or was put back to an older copy. A
// generation of an older format is left as it is.
Result<bool> can_continue(const Directory& generation, Snapshot& source) {
  auto kept = open_read_only(generation.path(), generation.shared_disk());
  SLUICE_TRY(kept);
  Snapshot& backup = kept->snapshot;
  if (backup.store_id() != source.store_id()) {
    return fail(
        Code::AlreadyExists,
        fmt::format("{} is a backup of store {}, not of {}; name another directory",
                    generation.path(), to_string(backup.store_id()), to_string(source.store_id())));
  }
  if (kept->format != format_version) return false;
  return backup.head() <= source.head() ? passes_through(source, backup.positions().head)
                                        : passes_through(backup, source.positions().head);
}

Result<BackupReport> write_generation(Snapshot& source, const Directory& generation, bool is_new,
                                      const Progress& progress) {
  DirectorySink copy(generation, {source.store_id(), /*backup=*/true});
  SLUICE_TRY(is_new ? copy.create() : copy.resume());
  SLUICE_TRY(
      copy_store(source, copy, progress, is_new ? std::nullopt : std::optional(copy.head())));
  const auto fault = find_fault_in_copy(generation, progress);
  SLUICE_TRY(fault);
  if (!*fault) return BackupReport{copy.head().revision, copy.bytes_written()};
  return fail(Code::Damaged,
              fmt::format("the backup in {} does not verify: {}; check the store with `sluice "
                          "store verify`, and back up to a new directory",
                          generation.path(), **fault));
}

Result<BackupReport> add_generation(Snapshot& source, const Directory& backup,
                                    const Progress& progress) {
  const Directory partial = partial_generation(backup);
  SLUICE_TRY(backup.disk().remove(partial.path()));
  auto report = write_generation(source, partial, /*is_new=*/true, progress);
  if (report) SLUICE_TRY(finish_generation(backup));
  return report;
}

}  // namespace

Result<BackupReport> back_up(Snapshot& source, const std::string& directory,
                             const Progress& progress) {
  const Directory backup(directory, source.directory().shared_disk());
  const auto contents = backup.contents();
  SLUICE_TRY(contents);
  if (*contents != Directory::Contents::Nothing && *contents != Directory::Contents::Backup) {
    return fail(Code::AlreadyExists,
                backup.path() + " is neither empty nor a backup; name another directory");
  }
  SLUICE_TRY(source.directory().require_outside(backup));
  const auto lock = backup.lock();
  SLUICE_TRY(lock);
  const auto generations = generations_of(backup);
  SLUICE_TRY(generations);
  if (!generations->empty()) {
    const auto continues = can_continue(generations->back(), source);
    SLUICE_TRY(continues);
    if (*continues)
      return write_generation(source, generations->back(), /*is_new=*/false, progress);
  }
  return add_generation(source, backup, progress);
}

}  // namespace sluice::storage
