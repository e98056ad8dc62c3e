#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "storage/offline/progress.h"
#include "storage/snapshot.h"

namespace sluice::storage {

struct DiskUse {
  std::uint64_t journal = 0;
  std::uint64_t current = 0;
  std::uint64_t base = 0;
  std::uint64_t live = 0;
  std::uint64_t other = 0;  // The log, the reserve and the rest.

  std::uint64_t total() const { return journal + current + base + live + other; }
};

// What a store holds at its head.
struct StoreSummary {
  JournalPosition floor;
  JournalPosition head;
  std::map<Kind, std::uint64_t> objects;  // Without the kinds that have none.
  std::map<Phase, std::uint64_t> units;
  std::vector<ObjectPtr> cluster_queues;  // With counters that are summed from their units.
  DiskUse disk_use;
};

// It builds the books as a server would, and needs as much memory.
Result<StoreSummary> summarize(Snapshot& snapshot, const Progress& progress = {});

}  // namespace sluice::storage
