#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/offline/progress.h"
#include "storage/snapshot.h"

namespace sluice::storage {

struct VerifyReport {
  std::vector<std::string> findings;  // None if the store is sound.
  std::uint64_t objects = 0;
  // One for each unit whose pod template would be refused in a new one. That is no damage.
  std::vector<std::string> warnings;
};

// Checks the checksums, the journal, the tables against the journal, each object against the rules,
// and the quota books. Damage is a finding; an error means that the check itself could not go on.
Result<VerifyReport> verify(Snapshot& snapshot, const Progress& progress = {});

}  // namespace sluice::storage
