#include "tools/bench/command.h"

#include "tools/bench/lifecycle.h"
#include "tools/bench/offline.h"
#include "tools/bench/scaling.h"
#include "tools/bench/workers.h"

namespace sluice::bench {

Command command() {
  return {.name = "bench",
          .summary = "Measure a real server on a temporary store",
          .details = "Each scenario starts its own server, checks its counts, and cleans up.",
          .example = "sluice bench lifecycle",
          .subcommands = {
              lifecycle_command(),
              workers_command(),
              backlog_command(),
              preemption_command(),
              offline_command(),
          }};
}

}  // namespace sluice::bench
