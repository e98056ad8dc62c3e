#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <random>

#include "tools/bench/harness/scenario.h"
#include "tools/bench/harness/server.h"
#include "tools/bench/harness/timing.h"
#include "tools/bench/harness/workload.h"
#include "tools/bench/scenarios/commands.h"

namespace sluice::bench {
namespace {

struct ScalingOptions {
  std::size_t small = 1000;
  std::size_t large = 0;
  std::size_t rounds = 1000;
};

struct RoundCost {
  Samples submit_micros;
  Samples finish_micros;
  double server_cpu_micros = 0;
  double stall_micros = 0;
};

// Makes one round, which leaves the store as it was but for a finished unit.
using Round = std::function<Result<>(RoundCost&)>;
// Fills a store with that many units.
using Prepare = std::function<Result<Round>(client::Client&, std::size_t units)>;

Result<api::OperationReceipt> timed(client::Client& client, Operation operation, Samples& micros) {
  const Stopwatch stopwatch;
  auto done = client.perform(std::move(operation));
  micros.add(stopwatch.micros());
  return done;
}

Result<> finish_admitted(client::Client& client, std::size_t index, RoundCost& cost) {
  const auto finished = timed(client, {unit_key(index), op::Finish{}}, cost.finish_micros);
  SLUICE_TRY(finished);
  return expect_count("units were admitted in a round", finished->epoch == Revision{} ? 0 : 1, 1);
}

// The rounds run twice, since the second client costs the server CPU of its own.
Result<RoundCost> measure_rounds(const Workspace& workspace, const Prepare& prepare,
                                 std::size_t units, std::size_t rounds) {
  const auto server = Server::start(workspace);
  SLUICE_TRY(server);
  auto client = (*server)->connect();
  SLUICE_TRY(client);
  const auto round = prepare(*client, units);
  SLUICE_TRY(round);
  (*server)->await_idle();
  const auto run_rounds = [&](RoundCost& cost) -> Result<> {
    for (std::size_t i = 0; i < rounds; ++i) SLUICE_TRY((*round)(cost));
    return {};
  };

  RoundCost cost;
  const double cpu_before = (*server)->cpu_seconds();
  SLUICE_TRY(run_rounds(cost));
  cost.server_cpu_micros =
      ((*server)->cpu_seconds() - cpu_before) * 1e6 / static_cast<double>(rounds);

  RoundCost ignored;
  const Result<double> stall = (*server)->longest_stall_during([&] { return run_rounds(ignored); });
  SLUICE_TRY(stall);
  cost.stall_micros = *stall;
  return cost;
}

Result<> compare_sizes(const Workspace& workspace, const Prepare& prepare,
                       const ScalingOptions& options, Report& report) {
  auto small = measure_rounds(workspace / "small", prepare, options.small, options.rounds);
  SLUICE_TRY(small);
  auto large = measure_rounds(workspace / "large", prepare, options.large, options.rounds);
  SLUICE_TRY(large);
  const auto compare = [&](const std::string& name, const std::string& label, double few,
                           double many) {
    report.micros(name + "Small", fmt::format("{}, {} units", label, options.small), few);
    report.micros(name + "Large", fmt::format("{}, {} units", label, options.large), many);
    report.ratio(name, label + ", large / small", many / few);
  };
  compare("submit", "median submit", small->submit_micros.median(), large->submit_micros.median());
  compare("finish", "median finish", small->finish_micros.median(), large->finish_micros.median());
  compare("serverCpu", "server CPU for a round", small->server_cpu_micros,
          large->server_cpu_micros);
  compare("stall", "second client's longest wait", small->stall_micros, large->stall_micros);
  return {};
}

// A long unit holds all but `room` of each resource, and every waiting unit needs more than that of
// one. With several resources it needs less of the others, so no one resource rules all of them
// out. One short unit runs in the room; the next waits at the very back until that one finishes.
Result<Round> prepare_backlog(client::Client& client, std::size_t units, std::size_t resources) {
  constexpr std::array names{"example.com/a", "example.com/b", "example.com/c"};
  constexpr std::size_t stride = 2'147'483'647;  // A prime, so that the sizes all differ.
  const std::size_t room = units + 1;
  const auto each = [&](const std::function<std::size_t(std::size_t)>& amount) {
    Decimals requests;
    for (std::size_t r = 0; r < resources; ++r) requests.push_back(whole(names.at(r), amount(r)));
    return requests;
  };
  const Decimals all_the_room = each([&](std::size_t) { return room; });

  SLUICE_TRY(create_queue(client, each([&](std::size_t) { return 2 * room; })));
  SLUICE_TRY(client.perform(creation(small_unit(units, all_the_room))));
  SLUICE_TRY(client.perform(creation(small_unit(units + 1, all_the_room))));
  std::minstd_rand random(units);
  SLUICE_TRY(load_units(client, units, [&](std::size_t index) {
    return small_unit(
        index, each([&](std::size_t r) {
          return 1 + (r == index % resources ? room + index * stride % units : random() % room);
        }));
  }));
  SLUICE_TRY(expect_queue(client, units, 2));

  return [&client, all_the_room, resources,
          running = units + 1](RoundCost& cost) mutable -> Result<> {
    SLUICE_TRY(timed(client, creation(small_unit(running + 1, all_the_room)), cost.submit_micros));
    if (resources == 1) return finish_admitted(client, running++, cost);
    // The search may go on in slices after the answer, so the time runs until the admission.
    const Stopwatch stopwatch;
    SLUICE_TRY(client.perform({unit_key(running++), op::Finish{}}));
    SLUICE_TRY(client.call(api::Wait{unit_key(running), Phase::Admitted, std::chrono::minutes(5)}));
    cost.finish_micros.add(stopwatch.micros());
    return {};
  };
}

// The quota is full of small units. An urgent one evicts one of them, which returns after it.
Result<Round> prepare_preemption(client::Client& client, std::size_t units) {
  const Decimals one_core{whole("cpu", 1)};
  SLUICE_TRY(create_queue(client, {whole("cpu", units)}, PreemptionPolicy::LowerPriority));
  SLUICE_TRY(
      load_units(client, units, [&](std::size_t index) { return small_unit(index, one_core); }));
  SLUICE_TRY(client.call(api::Wait{unit_key(units - 1), Phase::Admitted, std::chrono::minutes(5)}));
  SLUICE_TRY(expect_queue(client, 0, units));

  const auto victims = std::make_shared<std::vector<Key>>();
  client.watch({}, {.on_events = [victims](std::span<const client::Event> events) {
                 for (const client::Event& event : events) {
                   if (event.cause == Cause::Preempted) victims->push_back(event.key);
                 }
               }});
  return [&client, one_core, victims, urgent = units](RoundCost& cost) mutable -> Result<> {
    SLUICE_TRY(timed(client, creation(small_unit(urgent, one_core, 1)), cost.submit_micros));
    if (victims->empty()) client.poll(std::chrono::minutes(1));
    SLUICE_TRY(expect_count("victims in a round", victims->size(), 1));
    SLUICE_TRY(client.perform({std::exchange(*victims, {}).front(), op::Release{}}));
    return finish_admitted(client, urgent++, cost);
  };
}

std::vector<Option> size_options(ScalingOptions& options) {
  return {{"--small", "N", "Units in the small store (default 1000)", into(options.small, 1)},
          {"--large", "N", fmt::format("Units in the large store (default {})", options.large),
           into(options.large, 1, 1'000'000'000)},
          {"--rounds", "N", "Timed rounds in each store (default 1000)", into(options.rounds, 1)}};
}

}  // namespace

Command backlog_command() {
  auto options = std::make_shared<ScalingOptions>(ScalingOptions{.large = 1'000'000});
  auto resources = std::make_shared<std::size_t>(1);
  Command command{.name = "backlog",
                  .summary = "Compare a submit and a finish behind a short and a long backlog",
                  .details =
                      "The waiting units all differ in size, and none fits. Each round "
                      "submits a unit that waits behind them all, then finishes the one whose "
                      "quota admits it.",
                  .example = "sluice-bench backlog --large 100000 --resources 3",
                  .options = size_options(*options)};
  command.options.push_back({"--resources", "N",
                             "Resources in which sizes differ, 1 to 3 (default 1)",
                             into(*resources, 1, 3)});
  return scenario_command(command,
                          [options, resources](const Workspace& workspace, Report& report) {
                            const auto prepare = [&](client::Client& client, std::size_t units) {
                              return prepare_backlog(client, units, *resources);
                            };
                            return compare_sizes(workspace, prepare, *options, report);
                          });
}

Command preemption_command() {
  auto options = std::make_shared<ScalingOptions>(ScalingOptions{.large = 100'000});
  return scenario_command(
      {.name = "preemption",
       .summary = "Compare the choice of a victim among few and among many running units",
       .details = "Each round submits an urgent unit, which evicts one other, releases the victim, "
                  "and finishes the urgent unit.",
       .example = "sluice-bench preemption --large 10000",
       .options = size_options(*options)},
      [options](const Workspace& workspace, Report& report) {
        return compare_sizes(workspace, prepare_preemption, *options, report);
      });
}

}  // namespace sluice::bench
