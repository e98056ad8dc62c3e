#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "net/client/client.h"

namespace sluice::bench {

// This program's own `serve` as a child process, one at a time. It is killed when this is destroyed
// or the benchmark is interrupted, which makes the scenario fail and clean up.
class Server {
 public:
  // Returns when it is ready. Its store, socket and log go into `directory`, which is created.
  static Result<std::unique_ptr<Server>> start(const std::string& directory,
                                               const std::vector<std::string>& flags = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  std::string data() const { return directory_ + "/data"; }
  // A client that does not reconnect. Its status has the HTTP address, if a flag asked for one.
  Result<client::Client> connect() const;

  double cpu_seconds() const;  // Of all its threads.
  // Waits, for a minute at most, until it has done the work that earlier requests left behind.
  void await_idle() const;

 private:
  Server(std::string directory, pid_t pid);

  std::string directory_;
  pid_t pid_;
};

}  // namespace sluice::bench
