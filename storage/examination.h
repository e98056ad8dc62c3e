#pragma once

#include <optional>

#include "storage/directory.h"
#include "storage/log_scan.h"
#include "storage/snapshot.h"

namespace sluice::storage {

struct Examination {
  Snapshot snapshot;
  Revision mark{};
  std::optional<LogFault> torn_log;  // A server's next start will heal it.
};

// Opens a store without changing a byte of it, and checks that it has lost no commit.
Result<Examination> examine_stopped(const Directory& directory, Uid id);

// The same beside a server. The snapshot ends at the mark, since later commits may not be durable.
Result<Examination> examine_running(const Directory& directory, Uid id);

}  // namespace sluice::storage
