#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "tools/bench/harness/server.h"
#include "tools/bench/harness/workload.h"
#include "tools/bench/scenarios/commands.h"
#include "tools/bench/scenarios/lifecycle.h"

namespace sluice::bench {
namespace {

using namespace std::chrono_literals;

struct WorkersOptions {
  LifecycleLoad load{.units = 100'000};
  std::size_t workers = 64;
  std::size_t claims = 4;
};

// What the producer and the workers share.
struct WorkerState {
  const LifecycleLoad& load;
  client::Client& producer;  // Workers only wake it.
  std::vector<std::atomic<std::uint32_t>> times_claimed;
  std::atomic<std::size_t> claims_begun = 0;
  std::atomic<std::size_t> claims_done = 0;
  std::atomic<bool> failed = false;
};

// A unit's finish travels with another claim, so each round trip serves as many units as the worker
// has claims open.
Result<> work_through(client::Client& client, const Text& name, std::size_t claims,
                      WorkerState& shared) {
  const api::ClaimNext claim{{Kind::LocalQueue, default_namespace, queue_name}, {name, 60s}, 60s};
  const std::size_t refill_after = std::max<std::size_t>(shared.load.window / 16, 1);
  FirstError calls;
  std::size_t taken = 0;
  std::size_t open = 0;
  const auto finish = [&](const Result<api::Receipt>& claimed) {
    --open;
    if (!claimed) return calls.note(claimed.error());
    const api::OperationReceipt& unit = claimed->results.at(0);
    ++taken;
    ++shared.times_claimed.at(unit_index(unit.key));
    client.send(transaction_of({unit.key, op::Finish{}, {.epoch = unit.epoch}}), calls.on_reply());
    if (++shared.claims_done % refill_after == 0) shared.producer.wake();
  };
  for (;; client.poll()) {
    for (; open < claims && !shared.failed && shared.claims_begun++ < shared.load.units; ++open) {
      client.send(claim, finish);
    }
    if (!calls.result || (open == 0 && calls.replies == taken)) return calls.result;
  }
}

Result<> produce_units(WorkerState& shared) {
  FirstError submissions;
  for (std::size_t sent = 0; submissions.replies < shared.load.units;) {
    const bool give_up = shared.failed || !submissions.result;
    if (give_up && submissions.replies == sent) break;
    for (; !give_up && sent < std::min(shared.load.units, shared.claims_done + shared.load.window);
         ++sent) {
      Box<Definition> unit = typical_unit(sent);
      spec_of(unit).claim_policy = ClaimPolicy{};
      shared.producer.send(transaction_of(creation(std::move(unit))), submissions.on_reply());
    }
    shared.producer.poll();
  }
  return submissions.result;
}

Result<double> time_workers(const Workspace& workspace, const WorkersOptions& options,
                            std::size_t claims) {
  const auto server = Server::start(workspace);
  SLUICE_TRY(server);
  std::vector<client::Client> clients;  // The producer's is the last.
  while (clients.size() <= options.workers) {
    auto client = (*server)->connect();
    SLUICE_TRY(client);
    clients.push_back(*std::move(client));
  }
  const LifecycleLoad& load = options.load;
  SLUICE_TRY(create_queue(clients.back(), {whole("cpu", load.window + options.workers * claims)}));

  WorkerState shared{load, clients.back(), std::vector<std::atomic<std::uint32_t>>(load.units)};
  std::vector<Result<>> results(clients.size());
  const Stopwatch stopwatch;
  {
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < options.workers; ++i) {
      threads.emplace_back([&, i] {
        results[i] = work_through(clients[i], fmt::format("worker-{}", i), claims, shared);
        if (!results[i]) shared.failed = true;
        shared.producer.wake();
      });
    }
    results.back() = produce_units(shared);
  }
  const double seconds = stopwatch.seconds();

  for (const Result<>& result : results) SLUICE_TRY(result);
  SLUICE_TRY(expect_count("units were claimed exactly once",
                          std::count(shared.times_claimed.begin(), shared.times_claimed.end(), 1U),
                          load.units));
  SLUICE_TRY(expect_queue(shared.producer, 0, 0));
  return seconds;
}

Result<> measure_workers(const WorkersOptions& options, const Workspace& workspace,
                         Report& report) {
  const auto seconds = time_workers(workspace / "workers", options, options.claims);
  SLUICE_TRY(seconds);
  const auto lifecycles = run_lifecycles(workspace / "lifecycle", options.load);
  SLUICE_TRY(lifecycles);
  const auto singly = time_workers(workspace / "singly", options, 1);
  SLUICE_TRY(singly);
  const auto units = static_cast<double>(options.load.units);
  report.count("units", "units, each claimed once", units);
  report.rate("claimed",
              fmt::format("{} workers, each with {} claims open", options.workers, options.claims),
              units, *seconds);
  report.rate("singly", "the same with one unit at a time", units, *singly);
  report.rate("lifecycles", "pipelined lifecycles", units, lifecycles->seconds);
  report.ratio("claimedToLifecycles", "workers / lifecycles", lifecycles->seconds / *seconds);
  report.ratio("singlyToLifecycles", "one at a time / lifecycles", lifecycles->seconds / *singly);
  return {};
}

}  // namespace

Command workers_command() {
  auto options = std::make_shared<WorkersOptions>();
  return scenario_command(
      {.name = "workers",
       .summary = "Have many workers claim and finish units, beside the lifecycle rate",
       .details = "Each worker is a thread with a connection of its own. It keeps a few claims "
                  "open, and in a second run only one. A producer submits the units meanwhile.",
       .example = "sluice-bench workers --workers 16",
       .options = {{"--workers", "N", "Workers (default 64)", into(options->workers, 1, 4096)},
                   {"--claims", "N", "Claims that each keeps open (default 4)",
                    into(options->claims, 1, 16)},
                   {"--units", "N", "Units in all (default 100000)",
                    into(options->load.units, 1)}}},
      [options](const Workspace& workspace, Report& report) {
        return measure_workers(*options, workspace, report);
      });
}

}  // namespace sluice::bench
