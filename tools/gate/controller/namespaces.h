#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "net/client/client.h"
#include "net/client/work_queue.h"
#include "tools/gate/cluster/cache.h"

namespace sluice::gate {

// Gives sluice the cluster's namespaces, with their labels and their deletion, on threads of its
// own. One that only sluice has ever had is left alone. Every replica runs one, so that no election
// delays a new namespace; they agree, since each write follows a fresh read of both sides.
class NamespaceFollower {
 public:
  NamespaceFollower(cluster::Connection cluster, client::Options sluice);
  ~NamespaceFollower();

 private:
  void work(const std::stop_token& stop);
  Result<> look_at_all();
  Result<> follow(cluster::Client& api, const Key& key);

  const cluster::Connection connection_;
  const client::Options options_;
  client::WorkQueue queue_;
  cluster::Cache cache_;
  std::optional<client::Client> sluice_;  // Only the thread's.
  std::jthread thread_;
};

// Makes it fail, rather than create a namespace that lacks the cluster's labels.
Transaction without_new_namespaces(Transaction transaction);

}  // namespace sluice::gate
