#pragma once

#include <string>
#include <vector>

#include "net/client/client.h"
#include "tools/gate/cluster/client.h"
#include "tools/manifests/kind_table.h"

namespace sluice::gate::install {

struct UninstallOptions {
  manifests::KindTable kinds;
  client::Options sluice;
  bool keep_jobs = false;          // Leave jobs and pods as they are.
  std::vector<std::string> roles;  // ClusterRoles, which are deleted last.
};

// Stops the gate, and removes its webhook and policy and sluice's APIServices. No running pod is
// touched. If the cluster has Kueue's CRDs the objects are handed back to those; otherwise what
// waits is started. It changes nothing if that would strand a job, and may be run again.
Result<> uninstall(cluster::Client& api, const UninstallOptions& options);

}  // namespace sluice::gate::install
