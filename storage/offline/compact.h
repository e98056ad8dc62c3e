#pragma once

#include <cstdint>
#include <string>

#include "storage/offline/progress.h"
#include "storage/store.h"

namespace sluice::storage {

struct CompactionReport {
  Revision floor{};
  Revision head{};
  std::uint64_t bytes_before = 0;
  std::uint64_t bytes_after = 0;
};

// Trims what is past the retention and returns the space. Refuses a store that is in use. Of a
// backup, it compacts the newest generation.
Result<CompactionReport> compact(const std::string& directory, const Retention& retention,
                                 Timestamp now, const Progress& progress = {});

}  // namespace sluice::storage
