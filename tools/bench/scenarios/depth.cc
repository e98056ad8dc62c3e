#include <algorithm>
#include <memory>

#include "tools/bench/harness/workload.h"
#include "tools/bench/scenarios/commands.h"
#include "tools/bench/scenarios/lifecycle.h"

namespace sluice::bench {
namespace {

enum class UnitShape : std::uint8_t { Typical, Large, Small };

struct DepthOptions {
  std::size_t waiting = 1'000'000;
  UnitShape shape = UnitShape::Typical;
  LifecycleLoad load;
};

Box<Definition> unit_of_shape(UnitShape shape, std::size_t index) {
  if (shape == UnitShape::Small) return small_unit(index, {whole("cpu", 1)});
  return shape == UnitShape::Large ? large_template_unit(index) : typical_unit(index);
}

// It has one pod more than fits beside another such unit, which leaves the window's worth free.
Box<Definition> wide_unit(const DepthOptions& options, std::size_t index) {
  Box<Definition> unit = unit_of_shape(options.shape, index);
  spec_of(unit).pod_sets.edit().front().count = static_cast<std::int32_t>(options.load.window + 1);
  return unit;
}

// Fills a new store, in which one wide unit runs. The indexes of the lifecycles are left free, as
// is one more. Returns the memory that the waiting ones have added.
Result<double> fill_store(const Server& server, const DepthOptions& options, std::size_t waiting) {
  auto client = server.connect();
  SLUICE_TRY(client);
  const std::size_t first = options.load.units + 1;
  SLUICE_TRY(create_queue(*client, {whole("cpu", 2 * options.load.window + 1)}));
  SLUICE_TRY(client->perform(creation(wide_unit(options, first + waiting))));
  const double before = server.resident_bytes();
  SLUICE_TRY(load_units(*client, waiting,
                        [&](std::size_t index) { return wide_unit(options, first + index); }));
  SLUICE_TRY(expect_queue(*client, waiting, 1));
  return server.resident_bytes() - before;
}

Result<double> lifecycle_seconds(const Server& server, const DepthOptions& options,
                                 std::size_t waiting) {
  auto client = server.connect();
  SLUICE_TRY(client);
  const auto run = drive_lifecycles(server, *client, options.load);
  SLUICE_TRY(run);
  SLUICE_TRY(expect_queue(*client, waiting, 1));
  return run->seconds;
}

Result<double> time_empty_store(const Workspace& workspace, const DepthOptions& options) {
  const auto server = Server::start(workspace);
  SLUICE_TRY(server);
  SLUICE_TRY(fill_store(**server, options, 0));
  return lifecycle_seconds(**server, options, 0);
}

Result<> admit_one(const Server& server, std::size_t index) {
  auto client = server.connect();
  SLUICE_TRY(client);
  SLUICE_TRY(client->perform(creation(typical_unit(index))));
  SLUICE_TRY(client->call(api::Wait{unit_key(index), Phase::Admitted, std::chrono::minutes(5)}));
  SLUICE_TRY(client->perform({unit_key(index), op::Finish{}}));
  return {};
}

// Returns how long the lifecycles took.
Result<double> measure_deep_store(const Workspace& workspace, const DepthOptions& options,
                                  Report& report) {
  auto server = Server::start(workspace);
  SLUICE_TRY(server);
  const double empty_bytes = (*server)->resident_bytes();
  const Stopwatch loading;
  const auto loaded_bytes = fill_store(**server, options, options.waiting);
  SLUICE_TRY(loaded_bytes);
  const auto waiting = static_cast<double>(options.waiting);
  report.count("waiting", "waiting units", waiting);
  report.rate("loaded", "submitted in batches", waiting, loading.seconds());

  // With no pause first, so that the start has the journal's end to replay.
  const Stopwatch down;
  server->reset();
  server = Server::start(workspace);
  SLUICE_TRY(server);
  report.seconds("ready", "SIGKILL to ready", down.seconds());
  SLUICE_TRY(admit_one(**server, options.load.units));
  report.seconds("firstLifecycle", "SIGKILL to a whole lifecycle", down.seconds());

  (*server)->await_idle();
  const double restarted_bytes = (*server)->resident_bytes() - empty_bytes;
  report.mebibytes("loaded", "resident memory added, as submitted", *loaded_bytes);
  report.mebibytes("restarted", "resident memory added, after the restart", restarted_bytes);
  report.bytes("waitingUnit", "the larger, for each unit",
               std::max(*loaded_bytes, restarted_bytes) / waiting);
  return lifecycle_seconds(**server, options, options.waiting);
}

// The empty store is timed before and after, since a machine's speed drifts.
Result<> measure_depth(const DepthOptions& options, const Workspace& workspace, Report& report) {
  const auto before = time_empty_store(workspace / "before", options);
  SLUICE_TRY(before);
  const auto deep = measure_deep_store(workspace / "deep", options, report);
  SLUICE_TRY(deep);
  const auto after = time_empty_store(workspace / "after", options);
  SLUICE_TRY(after);
  const double empty = (*before + *after) / 2;
  const auto units = static_cast<double>(options.load.units);
  report.rate("emptyLifecycles", "lifecycles in an empty store", units, empty);
  report.rate("deepLifecycles", "lifecycles past the waiting units", units, *deep);
  report.ratio("deepToEmpty", "deep / empty", empty / *deep);
  return {};
}

}  // namespace

Command depth_command() {
  auto options = std::make_shared<DepthOptions>();
  return scenario_command(
      {.name = "depth",
       .summary =
           "Measure memory, restart time and the lifecycle rate with a million units waiting",
       .details =
           "The units wait for quota that a long unit holds. The server is killed as soon as "
           "the last is submitted. After its restart, lifecycles run in the same queue.",
       .example = "sluice-bench depth\n"
                  "sluice-bench depth --waiting 10000000 --shape small",
       .options = {{"--waiting", "N", "Waiting units (default 1000000)",
                    into(options->waiting, 1, 1'000'000'000)},
                   {"--shape", "SHAPE",
                    "typical (500 bytes; default), large (each with its own template of 3 KB) "
                    "or small (requests alone)",
                    into_choice(options->shape, {"typical", "large", "small"})},
                   {"--units", "N", "Lifecycles in each store (default 200000)",
                    into(options->load.units, 1, 1'000'000'000)}}},
      [options](const Workspace& workspace, Report& report) {
        return measure_depth(*options, workspace, report);
      });
}

}  // namespace sluice::bench
