#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "tools/bench/harness/typical.h"
#include "tools/bench/harness/workload.h"
#include "tools/bench/scenarios/commands.h"
#include "tools/bench/scenarios/lifecycle.h"

namespace sluice::bench {
namespace {

struct RetentionOptions {
  std::size_t finished = 5'000'000;
  std::size_t waiting = 100'000;
  std::size_t payloads = 10'000;
  LifecycleLoad load;
};

constexpr std::size_t large_payload_bytes = 1'000'000;

Result<std::unique_ptr<Server>> start_within(const Workspace& workspace, const char* memory) {
  return Server::start(workspace, {"--max-memory", memory});
}

// The indexes of the lifecycles are left free.
Result<> add_waiting(client::Client& client, const RetentionOptions& options, std::size_t waiting) {
  const std::size_t window = options.load.window;
  SLUICE_TRY(create_queue(client, {whole("cpu", 2 * window + 1)}));
  SLUICE_TRY(load_units(client, 1 + waiting, [&](std::size_t index) {
    Box<Definition> unit = large_template_unit(options.load.units + index);
    spec_of(unit).pod_sets.edit().front().count = static_cast<std::int32_t>(window + 1);
    return unit;
  }));
  return expect_queue(client, waiting, 1);
}

Result<> add_finished(client::Client& client, std::size_t first, std::size_t count) {
  return load_batches(client, count, [&](std::size_t index, Transaction& batch) {
    batch.operations.push_back(creation(large_template_unit(first + index)));
    batch.operations.emplace_back(unit_key(first + index), op::Finish{});
  });
}

Result<double> time_lifecycles(const Server& server, const LifecycleLoad& load) {
  auto client = server.connect();
  SLUICE_TRY(client);
  return drive_lifecycles(server, *client, load).map(&LifecycleRun::seconds);
}

Result<double> time_without_retained(const Workspace& workspace, const RetentionOptions& options) {
  const auto server = start_within(workspace, "1Gi");
  SLUICE_TRY(server);
  auto client = (*server)->connect();
  SLUICE_TRY(client);
  SLUICE_TRY(add_waiting(*client, options, 0));
  return time_lifecycles(**server, options.load);
}

// Returns the time from the kill until it is ready.
Result<double> kill_and_start(std::unique_ptr<Server>& server, const Workspace& workspace,
                              const char* memory) {
  const Stopwatch down;
  server.reset();
  auto started = start_within(workspace, memory);
  SLUICE_TRY(started);
  server = *std::move(started);
  return down.seconds();
}

// The first half fills the buffers, so what the second adds is what finished units cost.
Result<> fill_with_finished(const Server& server, const RetentionOptions& options, Report& report) {
  auto client = server.connect();
  SLUICE_TRY(client);
  SLUICE_TRY(add_waiting(*client, options, options.waiting));
  const std::size_t first = options.load.units + 1 + options.waiting;
  const std::size_t half = options.finished / 2;
  SLUICE_TRY(add_finished(*client, first, half));
  server.await_idle();
  const double halfway = server.resident_bytes();
  SLUICE_TRY(add_finished(*client, first + half, options.finished - half));
  report.count("finished", "finished units", static_cast<double>(options.finished));
  report.count("waiting", "waiting units", static_cast<double>(options.waiting));
  server.await_idle();
  report.bytes("finishedUnit", "resident memory for each of the later half",
               (server.resident_bytes() - halfway) / static_cast<double>(options.finished - half));
  // So that the kill leaves the journal's end to replay.
  return add_finished(*client, first + options.finished, options.finished / 100);
}

Result<double> measure_retained(const Workspace& workspace, const RetentionOptions& options,
                                Report& report) {
  auto server = start_within(workspace, "1Gi");
  SLUICE_TRY(server);
  SLUICE_TRY(fill_with_finished(**server, options, report));
  report.mebibytes("peak", "peak resident memory, within 1 GiB", (*server)->peak_resident_bytes());
  const Result<double> down = kill_and_start(*server, workspace, "1Gi");
  SLUICE_TRY(down);
  report.seconds("ready", "SIGKILL to ready", *down);
  report.mebibytes("restarted", "resident memory after the restart", (*server)->resident_bytes());
  (*server)->await_idle();
  return time_lifecycles(**server, options.load);
}

std::string large_payload(std::size_t index) {
  static const std::string noise = random_text(0, large_payload_bytes);
  const std::string label = fmt::format("{}:", index);
  return label + noise.substr(label.size());
}

Result<> claim_each_payload(client::Client& client, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    const auto taken = client.call(api::ClaimNext{{Kind::LocalQueue, default_namespace, queue_name},
                                                  {"bench", std::chrono::minutes(5)},
                                                  std::chrono::minutes(5)});
    SLUICE_TRY(taken);
    const Object& unit = *taken->results.front().object;
    if (unit.spec_as<UnitSpec>().payload != large_payload(unit_index(unit.key()))) {
      return fail(Code::Invalid, to_string(unit.key()) + " has another payload");
    }
    SLUICE_TRY(client.perform({unit.key(), op::Finish{}, {.epoch = taken->results.front().epoch}}));
  }
  return expect_queue(client, 0, 0);
}

Result<> measure_payloads(const Workspace& workspace, std::size_t count, Report& report) {
  auto server = start_within(workspace, "512Mi");
  SLUICE_TRY(server);
  auto client = (*server)->connect();
  SLUICE_TRY(client);
  SLUICE_TRY(create_queue(*client, {whole("cpu", 8)}));
  const Stopwatch submitting;
  for (std::size_t index = 0; index < count; ++index) {
    Box<Definition> unit = small_unit(index, {whole("cpu", 1)});
    spec_of(unit).claim_policy = ClaimPolicy{};
    spec_of(unit).payload = large_payload(index);
    SLUICE_TRY(client->perform(creation(std::move(unit))));
  }
  const auto units = static_cast<double>(count);
  report.rate("payloadsSubmitted", "payloads of 1 MB submitted", units, submitting.seconds());
  const double peak = (*server)->peak_resident_bytes();
  const Result<double> down = kill_and_start(*server, workspace, "512Mi");
  SLUICE_TRY(down);
  report.seconds("payloadsReady", "SIGKILL to ready with them", *down);
  auto worker = (*server)->connect();
  SLUICE_TRY(worker);
  const Stopwatch claiming;
  SLUICE_TRY(claim_each_payload(*worker, count));
  report.rate("payloadsClaimed", "claimed, compared and finished", units, claiming.seconds());
  report.mebibytes("payloadsPeak", "peak resident memory, within 512 MiB",
                   std::max(peak, (*server)->peak_resident_bytes()));
  return {};
}

// The empty store is timed before and after, since a machine's speed drifts.
Result<> measure_retention(const RetentionOptions& options, const Workspace& workspace,
                           Report& report) {
  if (options.finished > 0) {
    const auto before = time_without_retained(workspace / "before", options);
    SLUICE_TRY(before);
    const auto full = measure_retained(workspace / "full", options, report);
    SLUICE_TRY(full);
    const auto after = time_without_retained(workspace / "after", options);
    SLUICE_TRY(after);
    const double empty = (*before + *after) / 2;
    const auto units = static_cast<double>(options.load.units);
    report.rate("emptyLifecycles", "lifecycles in an empty store", units, empty);
    report.rate("fullLifecycles", "lifecycles in the full one", units, *full);
    report.ratio("fullToEmpty", "full / empty", empty / *full);
  }
  if (options.payloads == 0) return {};
  return measure_payloads(workspace / "payloads", options.payloads, report);
}

}  // namespace

Command retention_command() {
  auto options = std::make_shared<RetentionOptions>();
  return scenario_command(
      {.name = "retention",
       .summary = "Measure a server whose finished units and payloads exceed its memory",
       .details =
           "One server has 1 GiB for finished and waiting units, each with a template of 3 KB. "
           "Another has 512 MiB for payloads of 1 MB. At full size they take 30 GB of disk.",
       .example = "sluice-bench retention\nsluice-bench retention --finished 500000 --payloads 0",
       .options = {{"--finished", "N", "Finished units (default 5000000)",
                    into(options->finished, 0, 1'000'000'000)},
                   {"--waiting", "N", "Waiting units (default 100000)",
                    into(options->waiting, 0, 1'000'000'000)},
                   {"--payloads", "N", "Payloads of 1 MB (default 10000)",
                    into(options->payloads, 0, 1'000'000)},
                   {"--units", "N", "Lifecycles in each store (default 200000)",
                    into(options->load.units, 1, 1'000'000'000)}}},
      [options](const Workspace& workspace, Report& report) {
        return measure_retention(*options, workspace, report);
      });
}

}  // namespace sluice::bench
