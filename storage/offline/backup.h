#pragma once

#include <cstdint>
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

}  // namespace sluice::storage
