#include <fstream>
#include <memory>
#include <thread>

#include "tools/bench/harness/scenario.h"
#include "tools/bench/harness/server.h"
#include "tools/bench/harness/timing.h"
#include "tools/bench/scenarios/commands.h"

namespace sluice::bench {
namespace {

struct IdleOptions {
  std::size_t starts = 11;
  Duration rest = std::chrono::seconds(10);
};

constexpr std::string_view sidecar_queue = R"(
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: batch}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors: [{name: default, resources: [{name: cpu, nominalQuota: 64}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: batch}
spec: {clusterQueue: batch}
)";

Result<> run_idle(const IdleOptions& options, const Workspace& workspace, Report& report) {
  const std::string queues = workspace.directory + "/queues.yaml";
  std::ofstream(queues) << sidecar_queue;
  std::unique_ptr<Server> server;
  const auto start = [&](std::size_t store, Samples& times) -> Result<> {
    server.reset();
    const Stopwatch waited;
    auto started =
        Server::start(workspace / std::to_string(store),
                      {"--apply", queues, "--http", "127.0.0.1:0", "--metrics", "127.0.0.1:0"});
    SLUICE_TRY(started);
    times.add(waited.micros());
    server = std::move(*started);
    return {};
  };
  Samples first;
  Samples again;
  for (std::size_t store = 0; store < options.starts; ++store) {
    SLUICE_TRY(start(store, first));
    SLUICE_TRY(start(store, again));
  }

  Result<client::Client> client = server->connect();
  SLUICE_TRY(client);
  SLUICE_TRY(client->get({Kind::LocalQueue, default_namespace, "batch"}));
  // A start is followed by a little maintenance, within a second.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  server->await_idle();
  const double cpu_before = server->cpu_seconds();
  std::this_thread::sleep_for(options.rest);

  report.micros("firstStart", "ready on a new store, median", first.median());
  report.micros("restart", "ready after a kill, median", again.median());
  report.mebibytes("resident", "resident memory", server->resident_bytes());
  report.micros("idleCpu", "CPU time in " + format_duration(options.rest) + " at rest",
                (server->cpu_seconds() - cpu_before) * 1e6);
  return {};
}

}  // namespace

Command idle_command() {
  auto options = std::make_shared<IdleOptions>();
  return scenario_command(
      {.name = "idle",
       .summary = "Time to ready, memory and CPU of a sidecar that has nothing to do",
       .example = "sluice-bench idle",
       .options = {{"--starts", "N", "How many new stores to start on (default 11)",
                    into(options->starts, 1, 100)},
                   {"--rest", "DURATION", "How long to measure the CPU (default 10s)",
                    into(options->rest)}}},
      [options](const Workspace& workspace, Report& report) {
        return run_idle(*options, workspace, report);
      });
}

}  // namespace sluice::bench
