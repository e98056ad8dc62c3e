#include "tools/bench/harness/server.h"

#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "tools/bench/harness/timing.h"

namespace sluice::bench {

using namespace std::chrono_literals;

Result<std::unique_ptr<Server>> Server::start(const Workspace& workspace,
                                              const std::vector<std::string>& flags) {
  const std::string& directory = workspace.directory;
  mkdir(directory.c_str(), S_IRWXU);
  std::vector<std::string> words{workspace.sluice,    "serve",    "--data",
                                 directory + "/data", "--socket", directory + "/socket"};
  words.insert(words.end(), flags.begin(), flags.end());
  auto child = Child::start({std::move(words), directory + "/log"});
  SLUICE_TRY(child);
  std::unique_ptr<Server> server(new Server(directory, *std::move(child)));
  SLUICE_TRY(server->child_->await([&] { return server->connect().has_value(); }));
  return server;
}

Result<client::Client> Server::connect(const std::string& address) const {
  return client::Client::connect({.server = address.empty() ? "unix:" + socket() : address,
                                  .timeout = 5min,
                                  .reconnect = false});
}

void Server::await_idle() const {
  constexpr double timeout_seconds = 60;
  constexpr double idle_cpu_seconds = 0.002;
  for (const Stopwatch waited; waited.seconds() < timeout_seconds;) {
    const double before = cpu_seconds();
    std::this_thread::sleep_for(200ms);
    if (cpu_seconds() - before < idle_cpu_seconds) return;
  }
}

Result<double> Server::longest_stall_during(const std::function<Result<>()>& work) const {
  auto client = connect();
  SLUICE_TRY(client);
  Result<double> longest = 0;
  {
    const std::jthread second([&](const std::stop_token& stop) {
      do {
        const Stopwatch stopwatch;
        longest = client->call(api::GetStatus{}).map([&](const api::ServerStatus&) {
          return std::max(*longest, stopwatch.micros());
        });
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      } while (longest && !stop.stop_requested());
    });
    SLUICE_TRY(work());
  }
  return longest;
}

}  // namespace sluice::bench
