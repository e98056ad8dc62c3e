#include "tools/bench/workers.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tools/bench/lifecycle.h"
#include "tools/bench/server.h"
#include "tools/bench/workload.h"

namespace sluice::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t refill_after = 64;  // Claims.

struct WorkersOptions {
  LifecycleLoad load{.units = 100'000};
  std::size_t workers = 64;
};

// What the producer and the workers share.
struct Floor {
  const LifecycleLoad& load;
  std::vector<std::atomic<std::uint32_t>> times_claimed;
  std::function<void()> call_producer;
  std::atomic<std::size_t> claims_begun = 0;
  std::atomic<bool> failed = false;
};

// It holds one unit at a time. A unit's finish travels with the claim of the next, so each unit
// costs one round trip.
class Worker {
 public:
  Worker(client::Client client, const Text& name, Floor& floor)
      : client_(std::move(client)),
        claim_{{Kind::LocalQueue, default_namespace, queue_name}, {name, 60s}, 60s},
        floor_(floor) {}

  // Waits for the unit that it has asked for, finishes it, and asks again. False once it is done.
  Result<bool> take_turn() {
    for (const Stopwatch waited; is_asking_; client_.poll(100ms)) {
      if (waited.seconds() > 0.1) floor_.call_producer();
    }
    SLUICE_TRY(finishes_.result);
    if (const auto claimed = std::exchange(claimed_, std::nullopt)) {
      SLUICE_TRY(*claimed);
      finish((*claimed)->results.at(0));
    }
    const std::size_t number = floor_.claims_begun++;
    if (floor_.failed || number >= floor_.load.units) {
      while (finishes_.replies < taken_) client_.poll();
      return finishes_.result.map([] { return false; });
    }
    if (number % refill_after == 0) floor_.call_producer();
    is_asking_ = true;
    client_.send(claim_, [this](Result<api::Receipt> claimed) {
      claimed_ = std::move(claimed);
      is_asking_ = false;
    });
    return true;
  }

  void flush() { client_.poll(0s); }

 private:
  void finish(const api::OperationReceipt& unit) {
    ++floor_.times_claimed.at(unit_index(unit.key));
    ++taken_;
    client_.send(transaction_of({unit.key, op::Finish{}, {.epoch = unit.epoch}}),
                 finishes_.on_reply());
  }

  client::Client client_;
  api::ClaimNext claim_;
  Floor& floor_;
  bool is_asking_ = false;
  std::optional<Result<api::Receipt>> claimed_;
  std::size_t taken_ = 0;
  FirstError finishes_;
};

// The server answers in the order of asking, so waiting for each in turn holds up no other.
Result<> work_in_turns(std::deque<Worker*> workers) {
  for (; !workers.empty(); workers.pop_front()) {
    Worker* const worker = workers.front();
    const Result<bool> goes_on = worker->take_turn();
    SLUICE_TRY(goes_on);
    if (!*goes_on) continue;
    if (workers.size() > 1) worker->flush();
    workers.push_back(worker);
  }
  return {};
}

// Keeps a window of units ahead of the claims.
class Producer {
 public:
  Producer(client::Client& client, Floor& floor) : client_(client), floor_(floor) {}

  void refill(std::optional<Duration> patience) {
    const LifecycleLoad& load = floor_.load;
    const std::size_t wanted = std::min(load.units, floor_.claims_begun + load.window);
    for (; sent_ < wanted && !floor_.failed; ++sent_) {
      Box<Definition> unit = typical_unit(sent_);
      spec_of(unit).claim_policy = ClaimPolicy{};
      client_.send(transaction_of(creation(std::move(unit))), submissions_.on_reply());
    }
    client_.poll(patience);
    if (!submissions_.result) floor_.failed = true;
  }

  Result<> run_to_the_end() {
    while (submissions_.replies < (floor_.failed ? sent_ : floor_.load.units)) refill(std::nullopt);
    return submissions_.result;
  }

 private:
  client::Client& client_;
  Floor& floor_;
  std::size_t sent_ = 0;
  FirstError submissions_;
};

Result<> run_on_one_thread(std::deque<Worker>& workers, client::Client& client, Floor& floor) {
  Producer producer(client, floor);
  floor.call_producer = [&] { producer.refill(0s); };
  std::deque<Worker*> crew;
  for (Worker& worker : workers) crew.push_back(&worker);
  SLUICE_TRY(work_in_turns(std::move(crew)));
  return producer.run_to_the_end();
}

Result<> run_on_a_thread_each(std::deque<Worker>& workers, client::Client& client, Floor& floor) {
  Producer producer(client, floor);
  floor.call_producer = [&] { client.wake(); };
  std::vector<std::future<Result<>>> threads;
  for (Worker& worker : workers) {
    threads.push_back(std::async(std::launch::async, [&] {
      Result<> result = work_in_turns({&worker});
      if (!result) floor.failed = true;
      client.wake();
      return result;
    }));
  }
  SLUICE_TRY(producer.run_to_the_end());
  for (auto& thread : threads) SLUICE_TRY(thread.get());
  return {};
}

Result<double> time_workers(const std::string& directory, const WorkersOptions& options,
                            decltype(run_on_one_thread) run) {
  const auto server = Server::start(directory);
  SLUICE_TRY(server);
  auto producer = (*server)->connect();
  SLUICE_TRY(producer);
  const LifecycleLoad& load = options.load;
  SLUICE_TRY(create_queue(*producer, {whole("cpu", load.window + options.workers)}));

  Floor floor{load, std::vector<std::atomic<std::uint32_t>>(load.units)};
  std::deque<Worker> workers;
  while (workers.size() < options.workers) {
    auto client = (*server)->connect();
    SLUICE_TRY(client);
    workers.emplace_back(*std::move(client), fmt::format("worker-{}", workers.size()), floor);
  }
  const Stopwatch stopwatch;
  SLUICE_TRY(run(workers, *producer, floor));
  const double seconds = stopwatch.seconds();

  SLUICE_TRY(expect_count("units were claimed exactly once",
                          std::count(floor.times_claimed.begin(), floor.times_claimed.end(), 1U),
                          load.units));
  SLUICE_TRY(expect_queue(*producer, 0, 0));
  return seconds;
}

Result<> measure_workers(const WorkersOptions& options, const std::string& directory,
                         Report& report) {
  const auto seconds = time_workers(directory + "/workers", options, run_on_one_thread);
  SLUICE_TRY(seconds);
  const auto lifecycles = run_lifecycles(directory + "/lifecycle", options.load);
  SLUICE_TRY(lifecycles);
  const auto threaded = time_workers(directory + "/threaded", options, run_on_a_thread_each);
  SLUICE_TRY(threaded);
  const auto units = static_cast<double>(options.load.units);
  report.count("units", "units, each claimed once", units);
  report.rate("claimed", fmt::format("claimed and finished by {} workers", options.workers), units,
              *seconds);
  report.rate("threaded", "the same, with a thread for each", units, *threaded);
  report.rate("lifecycles", "pipelined lifecycles", units, lifecycles->seconds);
  report.ratio("claimedToLifecycles", "workers / lifecycles", lifecycles->seconds / *seconds);
  report.ratio("threadedToLifecycles", "with a thread for each / lifecycles",
               lifecycles->seconds / *threaded);
  return {};
}

}  // namespace

Command workers_command() {
  auto options = std::make_shared<WorkersOptions>();
  return scenario_command(
      {.name = "workers",
       .summary = "Have many workers claim and finish units, beside the lifecycle rate",
       .details = "Each worker has a connection of its own, and holds one unit at a time. A "
                  "producer submits the units meanwhile. One thread drives them all, as in "
                  "`lifecycle`; in a second run each has a thread.",
       .example = "sluice bench workers --workers 16",
       .options = {{"--workers", "N", "Workers (default 64)", into(options->workers, 1, 4096)},
                   {"--units", "N", "Units in all (default 100000)",
                    into(options->load.units, 1)}}},
      [options](const std::string& directory, Report& report) {
        return measure_workers(*options, directory, report);
      });
}

}  // namespace sluice::bench
