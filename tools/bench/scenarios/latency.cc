#include <algorithm>
#include <memory>

#include "tools/bench/harness/workload.h"
#include "tools/bench/scenarios/commands.h"
#include "tools/bench/scenarios/lifecycle.h"

namespace sluice::bench {
namespace {

struct LatencyOptions {
  Duration duration = std::chrono::seconds(20);
  std::size_t rate = 0;  // Zero means half of the peak.
  LifecycleLoad peak;
  std::size_t history_bytes = std::size_t{64} << 20;
};

Result<double> choose_rate(const LatencyOptions& options, const Workspace& workspace,
                           Report& report) {
  if (options.rate > 0) return static_cast<double>(options.rate);
  const auto peak = run_lifecycles(workspace, options.peak);
  SLUICE_TRY(peak);
  const auto units = static_cast<double>(options.peak.units);
  report.rate("peak", "pipelined lifecycles at peak", units, peak->seconds);
  return units / peak->seconds / 2;
}

Result<> measure_latency(const LatencyOptions& options, const Workspace& workspace,
                         Report& report) {
  const auto rate = choose_rate(options, workspace / "peak", report);
  SLUICE_TRY(rate);
  const double units =
      std::max(*rate * std::chrono::duration<double>(options.duration).count(), 1.0);
  const LifecycleLoad load{.units = static_cast<std::size_t>(units), .rate = *rate};

  const auto server =
      Server::start(workspace / "paced", {"--max-history", std::to_string(options.history_bytes)});
  SLUICE_TRY(server);
  auto client = (*server)->connect();
  SLUICE_TRY(client);
  SLUICE_TRY(create_queue(*client, {whole("cpu", load.units)}));
  auto run = drive_lifecycles(**server, *client, load);
  SLUICE_TRY(run);
  const auto status = client->call(api::GetStatus{});
  SLUICE_TRY(status);
  SLUICE_TRY(expect_queue(*client, 0, 0));

  report.count("lifecycles", "lifecycles, every event seen", static_cast<double>(load.units));
  report.rate("offered", "offered", *rate, 1);
  report.rate("achieved", "achieved", static_cast<double>(load.units), run->seconds);
  report.percent(
      "trimmed", "changes trimmed during the run",
      static_cast<double>(number(status->floor)) / static_cast<double>(number(status->head)));
  report_admissions(*run, report);
  return {};
}

}  // namespace

Command latency_command() {
  auto options = std::make_shared<LatencyOptions>();
  return scenario_command(
      {.name = "latency",
       .summary = "Time each admission at half of the peak load, while history is trimmed",
       .details =
           "Units are submitted at a steady rate whatever the server does, and each is "
           "timed from when it was due, so a stall counts against every unit that it delays.",
       .example = "sluice-bench latency --rate 10000 --for 1m",
       .options = {{"--for", "DURATION", "How long to submit (default 20s)",
                    into(options->duration)},
                   {"--rate", "N", "Units a second (default: half of the peak, measured first)",
                    into(options->rate, 1, 10'000'000)},
                   {"--peak-units", "N", "Lifecycles that measure the peak (default 200000)",
                    into(options->peak.units, 1)},
                   {"--max-history", "SIZE", "The history that the server keeps (default 64Mi)",
                    into_bytes(options->history_bytes)}}},
      [options](const Workspace& workspace, Report& report) {
        return measure_latency(*options, workspace, report);
      });
}

}  // namespace sluice::bench
