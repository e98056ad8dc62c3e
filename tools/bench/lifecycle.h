#pragma once

#include <cstddef>
#include <string>

#include "tools/bench/scenario.h"
#include "tools/bench/timing.h"

namespace sluice::bench {

struct LifecycleLoad {
  std::size_t units = 200'000;
  std::size_t window = 1024;  // Units between their submission and their finish event.
  std::size_t quota = 0;      // Cores, at one for each unit. Zero means the window.
  bool http = false;          // Through the Kubernetes API.
};

struct LifecycleRun {
  double seconds = 0;
  double server_cpu_seconds = 0;
  Samples admission_micros;  // From a unit's submission to its admission event.
};

// Takes every unit through its lifecycle on a new server in `directory`.
Result<LifecycleRun> run_lifecycles(const std::string& directory, const LifecycleLoad& load);

Command lifecycle_command();

}  // namespace sluice::bench
