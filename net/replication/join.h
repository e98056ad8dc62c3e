#pragma once

#include <memory>
#include <stop_token>

#include "net/replication/progress_reporter.h"
#include "storage/store.h"

namespace sluice::replication {

struct Joined {
  std::unique_ptr<storage::Store> store;
  Uid node;
};

// Opens the directory as a copy of the group's store from which the log goes on. It founds the
// group if there is none, and fetches a checkpoint if it must. A node's own copy opens without etcd
// too. Blocks. Timeout means that etcd or another node is needed and cannot be reached.
Result<Joined> join(const Options& options, storage::StoreOptions store, ProgressReporter& reporter,
                    const std::stop_token& stop);

// Invalid unless that is the state of the group that has this store.
Result<> check_same_store(const Options& options, const GroupState& state, Uid store);

}  // namespace sluice::replication
