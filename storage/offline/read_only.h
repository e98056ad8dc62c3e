#pragma once

#include <memory>
#include <string>

#include "storage/db/directory.h"
#include "storage/snapshot.h"

namespace sluice::storage {

struct ReadOnlyStore {
  Snapshot snapshot;
  std::uint32_t format = format_version;
  bool backup = false;
  bool in_use = false;   // If so, the snapshot ends at the high-water mark.
  std::string torn_log;  // The file that ends in an unfinished write, if any.
};

// Changes no byte, takes no lock, and is safe beside a server. Of a backup, it opens the newest
// generation. Errors are those of Store::open.
Result<ReadOnlyStore> open_read_only(const std::string& directory, std::shared_ptr<Disk> disk = {});

}  // namespace sluice::storage
