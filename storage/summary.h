#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "storage/progress.h"
#include "storage/snapshot.h"

namespace sluice::storage {

// A store at its head.
struct Summary {
  JournalPosition floor;
  JournalPosition head;
  std::map<Kind, std::uint64_t> objects;  // Without the kinds that have none.
  std::map<Phase, std::uint64_t> units;
  std::vector<ObjectPtr> cluster_queues;  // With their counters as their units add up.
};

// It builds the books as a server would, and needs as much memory.
Result<Summary> summarize(Snapshot& snapshot, const Progress& progress = {});

}  // namespace sluice::storage
