#include "storage/offline/backup.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <mutex>

#include "storage/db/background_disk.h"
#include "storage/journal.h"
#include "storage/offline/copy_store.h"
#include "storage/offline/generations.h"
#include "storage/offline/read_only.h"

// A generation is a store that follows its source: it starts from the objects at the source's floor
// and appends the same entries. So it needs no help from a server, and every command can read it.
namespace sluice::storage {
namespace {

// A backup leaves this much of the store's disk free, or an eighth of a smaller one.
constexpr std::uint64_t spared_bytes_max = 256 * limits::mib;
constexpr std::size_t backup_bytes_min = 16 * limits::mib;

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
                                      std::size_t memory_bytes, const Progress& progress) {
  DirectorySink copy(generation, {source.store_id(), /*backup=*/true},
                     std::min(memory_bytes / 8, write_buffer_bytes_max));
  SLUICE_TRY(is_new ? copy.create() : copy.resume());
  SLUICE_TRY(
      copy_store(source, copy, progress, is_new ? std::nullopt : std::optional(copy.head())));
  const auto fault =
      find_fault_in_copy(generation, progress, std::min(memory_bytes / 2, check_bytes_max));
  SLUICE_TRY(fault);
  if (!*fault) return BackupReport{copy.head().revision, copy.bytes_written()};
  return fail(Code::Damaged,
              fmt::format("the backup in {} does not verify: {}; check the store with `sluice "
                          "store verify`, and back up to a new directory",
                          generation.path(), **fault));
}

Result<BackupReport> add_generation(Snapshot& source, const Directory& backup,
                                    std::size_t memory_bytes, const Progress& progress) {
  const Directory partial = partial_generation(backup);
  SLUICE_TRY(backup.disk().remove(partial.path()));
  auto report = write_generation(source, partial, /*is_new=*/true, memory_bytes, progress);
  if (report) SLUICE_TRY(finish_generation(backup));
  return report;
}

Result<BackupReport> update_backup(Snapshot& source, const Directory& backup,
                                   std::size_t memory_bytes, const Progress& progress) {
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
      return write_generation(source, generations->back(), /*is_new=*/false, memory_bytes,
                              progress);
  }
  return add_generation(source, backup, memory_bytes, progress);
}

Result<> spare_disk_of(const Directory& store, const std::string& backup) {
  struct stat own {};
  struct stat target {};
  struct statvfs volume {};
  if (::stat(store.path().c_str(), &own) != 0 || ::stat(backup.c_str(), &target) != 0 ||
      own.st_dev != target.st_dev || ::statvfs(backup.c_str(), &volume) != 0) {
    return {};
  }
  const std::uint64_t spared = std::min(spared_bytes_max, volume.f_frsize * volume.f_blocks / 8);
  if (volume.f_frsize * volume.f_bavail >= spared) return {};
  return fail(Code::Io, fmt::format("the backup is on the store's disk, and would leave less than "
                                    "{} MiB of it; free some space, or back up to another disk",
                                    spared / limits::mib));
}

}  // namespace

Result<BackupReport> back_up(Snapshot& source, const std::string& directory,
                             const Progress& progress) {
  return update_backup(source, Directory(directory, source.directory().shared_disk()),
                       BackupLimits().memory_bytes, progress);
}

Result<BackupReport> back_up_within(Snapshot& source, const std::string& directory,
                                    const BackupLimits& bounds) {
  std::mutex mutex;
  Result<> allowed;
  const auto go_on = [&] {
    const std::scoped_lock guard(mutex);
    if (allowed) allowed = bounds.may_go_on();
    if (allowed) allowed = spare_disk_of(source.directory(), directory);
    return allowed.has_value();
  };
  Result<BackupReport> made = update_backup(
      source, Directory(directory, background_disk(source.directory().shared_disk(), go_on)),
      std::max(bounds.memory_bytes, backup_bytes_min),
      [&](std::string_view, std::uint64_t) { return go_on(); });
  if (!made) SLUICE_TRY(allowed);
  return made;
}

}  // namespace sluice::storage
