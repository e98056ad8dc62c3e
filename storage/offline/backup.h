#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>

#include "engine/model/error.h"
#include "storage/offline/progress.h"
#include "storage/snapshot.h"

namespace sluice::storage {

struct BackupReport {
  Revision revision{};      // The backup's head.
  std::uint64_t bytes = 0;  // Copied by this run.
};

// Copies what the backup in `directory` lacks, and verifies the result. The directory must be
// missing, empty, or a backup of the same store. An interrupted run harms no earlier one. The
// source is only read, so a server goes on meanwhile.
Result<BackupReport> back_up(Snapshot& source, const std::string& directory,
                             const Progress& progress = {});

struct BackupLimits {
  std::size_t memory_bytes = std::numeric_limits<std::size_t>::max();  // It is slower with less.
  // Asked often, by one thread at a time. Its first error ends the backup, and is the result.
  std::function<Result<>()> may_go_on = [] { return Result<>(); };
};

// The same for the server that is using the source. It also gives up before it would fill the
// source's disk.
Result<BackupReport> back_up_within(Snapshot& source, const std::string& directory,
                                    const BackupLimits& bounds);

}  // namespace sluice::storage
