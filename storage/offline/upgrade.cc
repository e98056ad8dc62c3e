#include "storage/offline/upgrade.h"

#include <fmt/core.h>

#include <bit>

#include "storage/offline/checkpoint.h"
#include "storage/offline/copy_store.h"
#include "storage/startup_check.h"

namespace sluice::storage {
namespace {

// RocksDB's log, and files that a compaction has yet to replace.
constexpr std::uint64_t upgrade_slack_bytes = 64 * limits::mib;

Result<> require_room_for_copy(const Directory& directory) {
  const Result<std::uint64_t> free = directory.disk().free_bytes(directory.path());
  SLUICE_TRY(free);
  const std::uint64_t size = directory.disk().size(directory.database());
  const std::uint64_t needed = size + size / 2 + std::min(2 * size, upgrade_slack_bytes);
  if (*free >= needed) return {};
  return fail(
      Code::Io,
      fmt::format("upgrading {0} to storage format {1} needs {2} MiB of free disk space, and "
                  "there are {3}; free some, or drop history with `sluice store compact "
                  "--data {0} --keep-history 1h`",
                  directory.path(), format_version, needed / limits::mib + 1, *free / limits::mib));
}

Result<> copy_in_newest_format(const Directory& directory, Identity identity, const Directory& copy,
                               const Progress& progress) {
  auto source = check_stopped_store(directory, identity);
  if (!source) return tl::unexpected(directory.with_advice(source.error()));
  identity.format = format_version;
  DirectorySink sink(copy, identity);
  SLUICE_TRY(sink.create());
  SLUICE_TRY(copy_store(source->snapshot, sink, progress));
  auto fault = find_fault_in_copy(copy, progress);
  SLUICE_TRY(fault);
  if (sink.head() != source->snapshot.positions().head) *fault = "it ends elsewhere";
  if (!*fault) return {};
  return tl::unexpected(directory.with_advice(
      {Code::Damaged, "its copy in the new format does not verify: " + **fault}));
}

Result<> upgrade(const Directory& directory, const StoreOptions& options) {
  const auto lock = directory.lock();
  SLUICE_TRY(lock);
  const Result<Identity> identity = directory.identity();
  SLUICE_TRY(identity);
  if (identity->format == format_version) return {};
  const Result<Directory> copy = directory.replacement();
  SLUICE_TRY(copy);
  SLUICE_TRY(require_room_for_copy(directory));

  const auto tell = [&](std::string_view text) {
    if (options.warn) options.warn(fmt::format("upgrading {}: {}", directory.path(), text));
  };
  tell(fmt::format("copying it from storage format {} to {}", identity->format, format_version));
  // Each activity is told of as its count doubles, and then for each million.
  const Progress progress = [&](std::string_view activity, std::uint64_t count) {
    constexpr std::uint64_t first = 4096;
    constexpr std::uint64_t step_max = 1 << 20;
    if (count >= first && (std::has_single_bit(count) || count % step_max == 0)) {
      tell(fmt::format("{} {}", count, activity));
    }
    return true;
  };
  if (Result<> copied = copy_in_newest_format(directory, *identity, *copy, progress); !copied) {
    std::ignore = directory.replacement();  // Wipes the partial copy, to free its space.
    return copied;
  }
  SLUICE_TRY(directory.replace());
  tell("done; earlier releases no longer open it");
  return {};
}

}  // namespace

Result<std::unique_ptr<Store>> open_upgraded(const StoreOptions& options) {
  const Directory directory(options.directory, options.disk);
  SLUICE_TRY(complete_replacement(directory));
  const Result<Identity> identity = directory.identity();
  if (!identity && identity.error().code == Code::Io) return tl::unexpected(identity.error());
  // Opening the store says what else is wrong.
  if (identity && identity->format < format_version && !identity->backup) {
    SLUICE_TRY(upgrade(directory, options));
  }
  return Store::open(options);
}

}  // namespace sluice::storage
