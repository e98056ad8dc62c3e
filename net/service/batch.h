#pragma once

#include <cstddef>
#include <vector>

#include "engine/model/change.h"
#include "storage/commit.h"

namespace sluice::service {

// One commit, both as the store takes it and as subscribers do.
struct Batch {
  storage::Commit commit;
  std::vector<Change> changes;
  std::vector<std::size_t> transaction_ends;  // As indexes into `changes`.
  Duration write_time{};                      // Set when it has been written.
};

}  // namespace sluice::service
