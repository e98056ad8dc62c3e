#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <iostream>
#include <random>

#include "net/replication/group_log.h"
#include "tests/net/replication/etcd_cluster.h"
#include "tests/support/connected.h"
#include "tests/support/eventually.h"
#include "tests/support/kube_api.h"

namespace sluice::test {

using testing::HasSubstr;

inline Arguments flags_for(const EtcdCluster& etcd, Arguments more = {}) {
  more.insert(more.end(), {"--etcd", etcd.urls(), "--listen", "127.0.0.1:0"});
  return more;
}

// Of a node that cannot start.
inline std::string first_complaint(const Arguments& flags) {
  Server node(Server::Unstarted{}, flags);
  node.launch();
  return node.process().await_err("cannot start yet");
}

// One member of etcd on loopback, and the nodes that a test adds. The first of them leads.
class Group : public testing::Test {
 public:
  explicit Group(EtcdSetup setup = {}) : etcd(std::move(setup)) {}

  Arguments node_flags(Arguments more = {}) const { return flags_for(etcd, std::move(more)); }
  KubeServer& add_node(Arguments more = {}) {
    return nodes.emplace_back(node_flags(std::move(more)));
  }

  replication::Options etcd_options() const {
    return {must(replication::parse_members(etcd.urls()))};
  }
  replication::GroupState in_etcd() const {
    return must(replication::GroupLog(etcd_options(), {}).read_nodes());
  }
  void await_trimmed_log() const {
    eventually("the log is trimmed", [&] { return in_etcd().floor == in_etcd().head; });
  }

  static api::ServerStatus status_of(const Server& node) {
    return must(client::Client::probe({.server = node.address()}));
  }
  static void await_lead_of(const Server& node) {
    eventually("it leads", [&] {
      const api::ServerStatus status = status_of(node);
      return status.role == api::ServerRole::Leader && status.state == api::ServerState::Ready;
    });
  }

  static void await_unready(const KubeServer& node) {
    eventually("it is unready", [&] { return node.get("/readyz").status == 503; });
    EXPECT_EQ(node.get("/livez").status, 200);
  }

  // Bytes that do not compress.
  static std::string noise(std::size_t size) {
    std::mt19937 random(size);
    std::string bytes(size, 0);
    for (char& byte : bytes) byte = static_cast<char>(random());
    return bytes;
  }
  static Operation create_bulky(std::string_view name, std::size_t bytes) {
    return create(unit(name).with([&](UnitSpec& spec) { spec.payload = noise(bytes); }));
  }

  void TearDown() override {
    if (!HasFailure()) return;
    for (KubeServer& node : nodes) std::cerr << "=== a node's log\n" << node.process().err();
  }

  EtcdCluster etcd;
  std::deque<KubeServer> nodes;
};

}  // namespace sluice::test
