#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "net/client/client.h"
#include "tools/bench/harness/child.h"
#include "tools/bench/harness/workspace.h"

namespace sluice::bench {

// `sluice serve` as a child process, which is killed when this is destroyed.
class Server {
 public:
  // Returns when it is ready. Its store, socket and log are in the workspace's directory, which is
  // created if it is missing.
  static Result<std::unique_ptr<Server>> start(const Workspace& workspace,
                                               const std::vector<std::string>& flags = {});

  std::string data() const { return directory_ + "/data"; }
  std::string socket() const { return directory_ + "/socket"; }
  // A client that does not reconnect, on the socket unless an address is given. Its status has the
  // HTTP address, if a flag asked for one.
  Result<client::Client> connect(const std::string& address = {}) const;

  void kill() const { child_->stop(); }  // Any thread may call it.

  double cpu_seconds() const { return child_->cpu_seconds(); }
  double resident_bytes() const { return child_->resident_bytes(); }
  double peak_resident_bytes() const { return child_->peak_resident_bytes(); }
  // Waits, for a minute at most, until it has done the work that earlier requests left behind.
  void await_idle() const;
  // Runs `work` while a second client keeps asking for the status. That needs no disk, so its
  // longest wait, in microseconds, shows how long the server's loop was held up.
  Result<double> longest_stall_during(const std::function<Result<>()>& work) const;

 private:
  Server(std::string directory, std::unique_ptr<Child> child)
      : directory_(std::move(directory)), child_(std::move(child)) {}

  std::string directory_;
  std::unique_ptr<Child> child_;
};

}  // namespace sluice::bench
