#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/progress.h"
#include "storage/store.h"

// A data directory without a server of our own. Where a backup is named, its newest generation is
// meant.
namespace sluice::storage {

struct ReadOnlyStore {
  Snapshot snapshot;
  std::string directory;  // For a backup, that of the generation.
  Uid id;
  std::uint32_t format = 0;
  bool backup = false;
  bool in_use = false;   // If so, the snapshot ends at the high-water mark.
  std::string torn_log;  // The file that ends in an unfinished write, if any.
};

// Changes no byte, takes no lock, and is safe beside a server. Errors are those of Store::open.
Result<ReadOnlyStore> open_read_only(const std::string& directory, std::shared_ptr<Disk> disk = {});

struct DiskUse {
  std::uint64_t journal = 0;
  std::uint64_t current = 0;
  std::uint64_t base = 0;
  std::uint64_t other = 0;  // The log, the reserve and the rest.

  std::uint64_t total() const { return journal + current + base + other; }
};

DiskUse disk_use(const ReadOnlyStore& store);

struct CompactionReport {
  Revision floor{};
  Revision head{};
  std::uint64_t bytes_before = 0;
  std::uint64_t bytes_after = 0;
};

// Trims what is past the retention and returns the space. Refuses a store that is in use.
Result<CompactionReport> compact(const std::string& directory, const Retention& retention,
                                 Timestamp now, const Progress& progress = {});

}  // namespace sluice::storage
