#include "tests/net/replication/site.h"

#include <fmt/core.h>

#include "tests/support/eventually.h"

namespace sluice::test {
namespace {

constexpr int native_port = 7400;

std::string caller_name(std::size_t index) { return fmt::format("caller{}", index); }

std::string admins() {
  std::string all;
  for (std::size_t index = 0; index < Site::size; ++index) {
    all += identity(caller_name(index), "role: admin");
  }
  return all;
}

// One certificate for all the hosts, in place of the one for loopback.
const TemporaryDirectory& certified(const ServerFiles& files) {
  std::string names;
  for (std::size_t index = 1; index <= 2 * Site::size; ++index) {
    names += fmt::format("{}IP:10.9.{}.2", names.empty() ? "" : ",", index);
  }
  files.authority.issue("site", {.names = names}).save(files.secrets / "server");
  return files.secrets;
}

std::optional<api::ServerStatus> status_if_ready(const Server& node) {
  const auto status = client::Client::probe({.server = node.address()});
  if (!status || status->state != api::ServerState::Ready) return std::nullopt;
  return *status;
}

}  // namespace

Site::Site() : files_(admins()), etcd_(etcd_hosts_, certified(files_)) {
  const TemporaryDirectory& secrets = files_.secrets;
  for (const Host& host : node_hosts_) {
    Arguments flags = files_.tls_flags();
    flags.insert(flags.end(),
                 {"--listen", host.at(native_port), "--node-ca", secrets / "ca.crt", "--etcd",
                  etcd_.urls(), "--etcd-ca", secrets / "ca.crt", "--etcd-cert",
                  secrets / "server.crt", "--etcd-key", secrets / "server.key"});
    nodes_.emplace_back(Server::Unstarted{}, flags, host.launcher).launch();
  }
}

std::vector<Host> Site::add_hosts() {
  std::vector<Host> hosts(size);
  for (Host& host : hosts) host = network_.add_host();
  return hosts;
}

std::vector<Traffic::Caller> Site::callers() const {
  std::vector<Traffic::Caller> all;
  for (std::size_t first = 0; first < size; ++first) {
    std::string addresses;
    for (std::size_t step = 0; step < size; ++step) {
      addresses += (step == 0 ? "" : ",") + host((first + step) % size).at(native_port);
    }
    const std::string name = caller_name(first);
    all.push_back({name, {addresses, wait_limit, true, files_.credentials(name)}});
  }
  return all;
}

void Site::relaunch(std::size_t node) {
  earlier_logs_[node] += nodes_[node].process().err() + "--- started again\n";
  nodes_[node].launch();
}

std::size_t Site::await_health() {
  std::size_t leader = 0;
  eventually("all nodes are ready under one leader", [&] {
    std::size_t leaders = 0;
    for (std::size_t index = 0; index < size; ++index) {
      const auto status = status_if_ready(nodes_[index]);
      if (!status) return false;
      if (status->role != api::ServerRole::Leader) continue;
      leader = index;
      ++leaders;
    }
    return leaders == 1;
  });
  return leader;
}

void Site::await_unready(std::size_t node) {
  eventually("the node is unready", [&] { return !status_if_ready(nodes_[node]); });
}

std::string Site::logs() {
  std::string all;
  for (std::size_t index = 0; index < size; ++index) {
    all += fmt::format("=== {}\n{}{}", host(index).ip, earlier_logs_[index],
                       nodes_[index].process().err());
  }
  return all;
}

}  // namespace sluice::test
