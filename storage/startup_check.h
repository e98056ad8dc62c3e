#pragma once

#include <optional>

#include "storage/db/directory.h"
#include "storage/db/log_scan.h"
#include "storage/snapshot.h"

namespace sluice::storage {

// A store that was opened for reading and has lost no commit.
struct CheckedStore {
  Snapshot snapshot;
  Revision high_water_mark{};
  std::optional<LogFault> torn_log;  // A server's next start will heal it.
};

// Opens a store without changing a byte of it, and checks that it has lost no commit.
Result<CheckedStore> check_stopped_store(const Directory& directory, const Identity& identity);

// The same beside a server. The snapshot ends at the high-water mark, since later commits may not
// be durable.
Result<CheckedStore> check_running_store(const Directory& directory, const Identity& identity);

}  // namespace sluice::storage
