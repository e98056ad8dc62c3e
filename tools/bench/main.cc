#include <csignal>

#include "tools/bench/heavy/command.h"
#include "tools/bench/peers/comparison.h"
#include "tools/bench/scenarios/commands.h"

int main(int argc, char** argv) {
  using namespace sluice::bench;
  std::signal(SIGPIPE, SIG_IGN);

  const sluice::Command program{
      .name = "sluice-bench",
      .summary = "Measure a real server on a temporary store",
      .details = "Each scenario starts its own server, checks its counts, and cleans up.",
      .example = "sluice-bench lifecycle\nsluice-bench lifecycle --sluice /usr/bin/sluice",
      .subcommands = {
          lifecycle_command(),
          latency_command(),
          workers_command(),
          depth_command(),
          retention_command(),
          backlog_command(),
          preemption_command(),
          idle_command(),
          explain_command(),
          offline_command(),
          fan_out_command(),
          queue_subscribers_command(),
          kueue_baseline_command(),
          kueue_large_scale_command(),
          heavy_command(),
#ifdef SLUICE_BENCH_PEERS
          peers_command(),
#endif
      }};
  return sluice::run_program(program, SLUICE_VERSION, {argv + 1, argv + argc});
}
