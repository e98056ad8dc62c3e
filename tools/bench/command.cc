#include "tools/bench/command.h"

#include "tools/bench/depth.h"
#include "tools/bench/explain.h"
#include "tools/bench/idle.h"
#include "tools/bench/kueue.h"
#include "tools/bench/latency.h"
#include "tools/bench/lifecycle.h"
#include "tools/bench/offline.h"
#include "tools/bench/scaling.h"
#include "tools/bench/subscribers.h"
#include "tools/bench/workers.h"

namespace sluice::bench {

Command command() {
  return {.name = "bench",
          .summary = "Measure a real server on a temporary store",
          .details = "Each scenario starts its own server, checks its counts, and cleans up.",
          .example = "sluice bench lifecycle",
          .subcommands = {
              lifecycle_command(),
              latency_command(),
              workers_command(),
              depth_command(),
              backlog_command(),
              preemption_command(),
              idle_command(),
              explain_command(),
              offline_command(),
              fan_out_command(),
              queue_subscribers_command(),
              kueue_baseline_command(),
              kueue_large_scale_command(),
          }};
}

}  // namespace sluice::bench
