#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/net/replication/network.h"
#include "tests/support/temporary_directory.h"

namespace sluice::test {

struct EtcdSetup {
  std::size_t members = 1;
  Arguments flags{"--snapshot-count=1000"};  // As docs/replication.md asks.
  std::vector<std::string> environment;
};

// Real members of etcd, the one on PATH, with its default timeouts.
class EtcdCluster {
 public:
  explicit EtcdCluster(EtcdSetup setup = {});  // On loopback.
  // A member on each host. Clients need TLS: `secrets` has server.crt, server.key and ca.crt.
  EtcdCluster(const std::vector<Host>& hosts, const TemporaryDirectory& secrets);

  void start();  // Those that do not run, and waits until they serve.
  void kill(std::size_t member) { members_.at(member).process.reset(); }
  void signal(std::size_t member, int number) { members_.at(member).process->signal(number); }
  void wipe();  // Requires that none runs.

  std::string urls() const;
  std::string peer_url(std::size_t member) const { return members_.at(member).peer_url; }
  std::size_t size() const { return members_.size(); }
  int pid(std::size_t member) const { return members_.at(member).process->pid(); }
  const Host& host(std::size_t member) const { return members_.at(member).host; }
  std::size_t leader() const;  // Of those that run, the one that was elected last.

 private:
  struct Member {
    Host host;
    std::string client_url;
    std::string peer_url;
    std::unique_ptr<Process> process;
  };

  Arguments command(std::size_t index) const;

  TemporaryDirectory directory_;
  EtcdSetup setup_;
  std::vector<Member> members_;
};

}  // namespace sluice::test
