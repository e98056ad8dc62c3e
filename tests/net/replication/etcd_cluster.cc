#include "tests/net/replication/etcd_cluster.h"

#include <fmt/core.h>

#include <filesystem>
#include <string_view>

namespace sluice::test {

EtcdCluster::EtcdCluster(EtcdSetup setup) : setup_(std::move(setup)) {
  const Host host = own_loopback();
  while (members_.size() < setup_.members) {
    members_.push_back(
        {host, "http://" + host.at(free_port(host)), "http://" + host.at(free_port(host))});
  }
  start();
}

EtcdCluster::EtcdCluster(const std::vector<Host>& hosts, const TemporaryDirectory& secrets) {
  setup_.flags.insert(setup_.flags.end(),
                      {"--client-cert-auth", "--trusted-ca-file", secrets / "ca.crt", "--cert-file",
                       secrets / "server.crt", "--key-file", secrets / "server.key"});
  for (const Host& host : hosts) {
    members_.push_back({host, "https://" + host.at(2379), "http://" + host.at(2380)});
  }
  start();
}

Arguments EtcdCluster::command(std::size_t index) const {
  std::string all;
  for (std::size_t each = 0; each < size(); ++each) {
    all += fmt::format("{}m{}={}", each == 0 ? "" : ",", each, members_[each].peer_url);
  }
  const Member& member = members_[index];
  const std::string name = fmt::format("m{}", index);
  Arguments words = member.host.launcher;
  words.insert(words.end(),
               {"etcd", "--name", name, "--data-dir", directory_ / ("members/" + name),
                "--initial-cluster", all, "--listen-client-urls", member.client_url,
                "--advertise-client-urls", member.client_url, "--listen-peer-urls", member.peer_url,
                "--initial-advertise-peer-urls", member.peer_url, "--pre-vote"});
  words.insert(words.end(), setup_.flags.begin(), setup_.flags.end());
  return words;
}

void EtcdCluster::start() {
  std::vector<Process*> started;
  for (std::size_t index = 0; index < size(); ++index) {
    if (members_[index].process) continue;
    ProcessOptions options{.environment = setup_.environment};
    // Its JSON gateway, through which tests add users, could not reach it through a proxy.
    options.environment.emplace_back("NO_PROXY=*");
    members_[index].process = std::make_unique<Process>(command(index), options);
    started.push_back(members_[index].process.get());
  }
  for (Process* process : started) process->await_err("ready to serve client requests");
}

void EtcdCluster::wipe() { std::filesystem::remove_all(directory_ / "members"); }

std::string EtcdCluster::urls() const {
  std::string all;
  for (const Member& member : members_) all += (all.empty() ? "" : ",") + member.client_url;
  return all;
}

std::size_t EtcdCluster::leader() const {
  constexpr std::string_view news = "became leader at term ";
  std::size_t latest = 0;
  long latest_term = 0;
  for (std::size_t index = 0; index < size(); ++index) {
    const std::string log = members_[index].process ? members_[index].process->err() : "";
    const std::size_t found = log.rfind(news);
    const long term = found == std::string::npos ? 0 : std::stol(log.substr(found + news.size()));
    if (term <= latest_term) continue;
    latest = index;
    latest_term = term;
  }
  return latest;
}

}  // namespace sluice::test
