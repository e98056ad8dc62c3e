#pragma once

#include <deque>
#include <string>
#include <vector>

#include "tests/net/replication/etcd_cluster.h"
#include "tests/net/replication/traffic.h"
#include "tests/support/secure_server.h"

namespace sluice::test {

// Three members of etcd and three nodes, each on a host of its own, with TLS everywhere. Requires
// Network::enter().
class Site {
 public:
  static constexpr std::size_t size = 3;

  Site();

  Network& network() { return network_; }
  EtcdCluster& etcd() { return etcd_; }
  Server& node(std::size_t index) { return nodes_.at(index); }
  const Host& host(std::size_t node) const { return node_hosts_.at(node); }
  std::vector<Traffic::Caller> callers() const;  // Each starts at another node.

  void relaunch(std::size_t node);  // Requires that it has ended.
  // Waits until all are ready under one leader, and returns that.
  std::size_t await_health();
  void await_unready(std::size_t node);

  std::string logs();

 private:
  std::vector<Host> add_hosts();

  Network network_;
  std::vector<Host> etcd_hosts_ = add_hosts();
  std::vector<Host> node_hosts_ = add_hosts();
  ServerFiles files_;
  EtcdCluster etcd_;
  std::deque<Server> nodes_;
  std::vector<std::string> earlier_logs_ = std::vector<std::string>(size);
};

}  // namespace sluice::test
