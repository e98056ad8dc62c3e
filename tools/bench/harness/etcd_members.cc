#include "tools/bench/harness/etcd_members.h"

#include <fmt/core.h>

#include <algorithm>

#include "net/http/client.h"
#include "tools/bench/harness/port.h"

namespace sluice::bench {
namespace {

std::string url_of(std::uint16_t port) { return fmt::format("http://127.0.0.1:{}", port); }

Result<std::vector<std::uint16_t>> distinct_ports(std::size_t count) {
  std::vector<std::uint16_t> ports;
  while (ports.size() < count) {
    const auto port = free_port();
    SLUICE_TRY(port);
    if (std::ranges::count(ports, *port) == 0) ports.push_back(*port);
  }
  return ports;
}

}  // namespace

Result<EtcdMembers> EtcdMembers::start(const std::string& program, const std::string& directory,
                                       std::size_t count) {
  const auto ports = distinct_ports(2 * count);
  SLUICE_TRY(ports);
  const auto peer_url = [&](std::size_t index) { return url_of((*ports)[count + index]); };
  std::string all;
  for (std::size_t index = 0; index < count; ++index) {
    all += fmt::format("{}m{}={}", index == 0 ? "" : ",", index, peer_url(index));
  }

  EtcdMembers members;
  for (std::size_t index = 0; index < count; ++index) {
    const std::string name = fmt::format("m{}", index);
    const std::string url = url_of(members.ports.emplace_back((*ports)[index]));
    // Each transaction copies what the backend has not yet committed, so that is kept small. Go
    // collects garbage less often. Neither touches the log, which makes a write durable.
    auto child = Child::start(
        {{"/usr/bin/env", "GOGC=800", program, "--name=" + name,
          fmt::format("--data-dir={}/{}", directory, name), "--initial-cluster=" + all,
          "--listen-client-urls=" + url, "--advertise-client-urls=" + url,
          "--listen-peer-urls=" + peer_url(index),
          "--initial-advertise-peer-urls=" + peer_url(index), "--logger=zap", "--log-level=error",
          "--backend-batch-limit=1000", fmt::format("--max-txn-ops={}", etcd_operations_max)},
         fmt::format("{}/{}.log", directory, name)});
    SLUICE_TRY(child);
    members.children.push_back(*std::move(child));
    const Address address{.host = "127.0.0.1", .port = members.ports.back()};
    SLUICE_TRY(members.children.back()->await(
        [&] { return http::Client::connect(address, std::chrono::seconds(1)).has_value(); }));
  }
  return members;
}

std::string EtcdMembers::urls() const {
  std::string all;
  for (const std::uint16_t port : ports) all += (all.empty() ? "" : ",") + url_of(port);
  return all;
}

}  // namespace sluice::bench
