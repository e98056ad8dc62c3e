#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "tools/gate/cluster/client.h"

namespace sluice::gate::install {

struct CertifyOptions {
  std::vector<std::string> hosts;       // Of sluice's Service and nodes.
  std::vector<std::string> etcd_hosts;  // Of a group's etcd, which gets an authority of its own.
  Duration life = std::chrono::days(365);
  bool aggregation = false;  // The APIServices and the cluster's front proxy must exist.
};

// Brings the Secrets of docs/cluster.md up to date, in the client's namespace, and makes the
// APIServices trust them. A certificate is renewed halfway through its life. It writes only what
// has to change, each time on the version that it has read, so several may run at once.
Result<> certify(cluster::Client& api, const CertifyOptions& options, Timestamp now);

}  // namespace sluice::gate::install
