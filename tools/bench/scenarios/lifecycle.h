#pragma once

#include <cstddef>
#include <string>

#include "tools/bench/harness/scenario.h"
#include "tools/bench/harness/server.h"
#include "tools/bench/harness/timing.h"

namespace sluice::bench {

struct LifecycleLoad {
  std::size_t units = 200'000;
  std::size_t window = 1024;  // Units between their submission and their finish event.
  std::size_t quota = 0;      // Cores, at one for each unit. Zero means the window.
  bool http = false;          // Through the Kubernetes API.
  bool tcp = false;           // On loopback, instead of the Unix socket.
  std::string etcd;           // If given, a group of three nodes runs on these members.
  // If not zero, units are submitted at this many a second whatever the server does, and each is
  // timed from when it was due. The window does not apply.
  double rate = 0;
};

struct LifecycleRun {
  double seconds = 0;
  double server_cpu_seconds = 0;
  double follower_cpu_seconds = 0;  // The mean.
  Samples admission_micros;         // From a unit's submission to its admission event.
};

// Takes every unit through its lifecycle, in a queue that the caller has made.
Result<LifecycleRun> drive_lifecycles(const Server& server, client::Client& client,
                                      const LifecycleLoad& load);
// The same on a new server in the workspace.
Result<LifecycleRun> run_lifecycles(const Workspace& workspace, const LifecycleLoad& load);

void report_admissions(LifecycleRun& run, Report& report);

}  // namespace sluice::bench
