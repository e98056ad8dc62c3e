#include "tools/bench/scenarios/kueue.h"

#include <fmt/core.h>

#include <memory>
#include <optional>

#include "tools/bench/harness/server.h"
#include "tools/bench/harness/workload.h"
#include "tools/bench/scenarios/commands.h"
#include "tools/bench/scenarios/kueue_http.h"
#include "tools/bench/scenarios/kueue_play.h"

namespace sluice::bench {
namespace {

Operation operation_for(const KueuePlay::Request& request, const KueuePlay::Unit& unit) {
  if (request.type == KueuePlay::Request::Type::Submit) {
    auto definition =
        small_unit(request.index, {whole("cpu", unit.type->cores)}, unit.type->priority);
    spec_of(definition).queue_name = numbered_queue(unit.queue);
    return creation(std::move(definition));
  }
  const bool finishes = request.type == KueuePlay::Request::Type::Finish;
  return {unit_key(request.index),
          finishes ? Action(op::Finish{}) : Action(op::Release{}),
          {.epoch = request.epoch}};
}

struct KueueOptions {
  KueueLoad load;
  bool http = false;
};

Result<> measure_kueue_load(const KueueOptions& options, const Workspace& workspace,
                            Report& report) {
  const KueueLoad& load = options.load;
  std::vector<std::string> flags;
  if (options.http) flags = {"--http", "127.0.0.1:0"};
  const auto server = Server::start(workspace / "server", flags);
  SLUICE_TRY(server);
  auto client = (*server)->connect();
  SLUICE_TRY(client);
  Result<Address> address;
  if (options.http) {
    address = client->call(api::GetStatus{}).and_then([](const api::ServerStatus& status) {
      return parse_address(status.http_address);
    });
    SLUICE_TRY(address);
    SLUICE_TRY(create_kueue_queues_over_http(*address, load));
  } else {
    SLUICE_TRY(client->perform(flavor_creation()));
    SLUICE_TRY(create_kueue_queues(*client, load));
  }

  const double cpu_before = (*server)->cpu_seconds();
  SLUICE_TRY(options.http ? play_kueue_load_over_http(*address, load, report)
                          : play_kueue_load(*client, load, report));
  const double cpu = (*server)->cpu_seconds() - cpu_before;
  report.seconds("serverCpu", "server CPU", cpu);
  report.micros("serverCpu", "server CPU for a unit",
                cpu * 1e6 / static_cast<double>(load.units()));
  report.mebibytes("serverMemory", "server memory at the end", (*server)->resident_bytes());
  for (std::size_t queue = 0; queue < load.queues(); ++queue) {
    SLUICE_TRY(
        expect_queue(*client, 0, 0,
                     options.http ? Text(runner_queue_name(load, queue)) : numbered_queue(queue)));
  }
  return {};
}

Command kueue_command(const std::string& name, std::string summary, const KueueLoad& full) {
  auto options = std::make_shared<KueueOptions>(KueueOptions{full});
  KueueLoad& load = options->load;
  return scenario_command(
      {.name = name,
       .summary = std::move(summary),
       .details = "Small, medium and large units arrive at every queue and run for a set time. "
                  "Queues borrow from their cohort, reclaim, and preempt by priority. A preempted "
                  "unit is released at once and starts over.",
       .example = "sluice-bench " + name,
       .options = {{"--cohorts", "N", fmt::format("Cohorts (default {})", full.cohorts),
                    into(load.cohorts, 1, 1000)},
                   {"--queues", "N",
                    fmt::format("Queues in each cohort (default {})", full.queues_per_cohort),
                    into(load.queues_per_cohort, 1, 1000)},
                   {"--speedup", "N", "Divide every interval and run time by this (default 1)",
                    into(load.speedup, 1)},
                   {"--percent", "N", "Play only this much of each queue's units (default 100)",
                    into(load.percent, 1, 100)},
                   {"--http", "", "Use the Kubernetes API, with the requests of Kueue's runner",
                    into(options->http)}}},
      [options](const Workspace& workspace, Report& report) {
        return measure_kueue_load(*options, workspace, report);
      });
}

}  // namespace

KueueLoad kueue_large_scale_load() {
  return {.cohorts = 10,
          .queues_per_cohort = 100,
          .classes = {{{"small", 35, 1, 50, 0.15, 0.06},
                       {"medium", 11, 5, 100, 0.35, 0.3},
                       {"large", 4, 20, 200, 0.7, 0.7}}}};
}

Result<> create_kueue_queues(client::Client& client, const KueueLoad& load) {
  ResourceQuota quota{.name = "cpu"};
  quota.nominal_quota = {std::to_string(KueueLoad::nominal_cores)};
  quota.borrowing_limit = Quantity{std::to_string(KueueLoad::borrowable_cores)};
  for (std::size_t cohort = 0, queue = 0; cohort < load.cohorts; ++cohort) {
    const ClusterQueueSpec spec{
        .cohort_name = fmt::format("cohort-{}", cohort),
        .preemption = {.within_cluster_queue = PreemptionPolicy::LowerPriority,
                       .reclaim_within_cohort = PreemptionPolicy::Any}};
    Transaction members;
    for (; queue < (cohort + 1) * load.queues_per_cohort; ++queue) {
      const Text name = numbered_queue(queue);
      members.operations.push_back(cluster_queue_creation(name, {quota}, spec));
      members.operations.push_back(local_queue_creation(name, name));
    }
    SLUICE_TRY(client.transact(std::move(members)));
  }
  return {};
}

Result<> play_kueue_load(client::Client& client, const KueueLoad& load, Report& report) {
  std::optional<KueuePlay> play;  // From the start of the watch.
  FirstError calls;
  const auto follow = [&](std::span<const client::Event> events) {
    for (const client::Event& event : events) {
      const Result<> right = play->follow(unit_index(event.key), event.cause, event.revision);
      if (!right) calls.note(right.error());
    }
  };
  const auto watch = client.watch({.filter = {.kind = Kind::Unit, .ns = default_namespace}},
                                  {.on_start = [&](Revision) { play.emplace(load); },
                                   .on_events = follow,
                                   .on_end = [&](const Error& why) { calls.note(why); }});
  while (calls.result && !play) client.poll();
  for (std::size_t requests = 0; calls.result && (!play->is_over() || calls.replies < requests);) {
    for (const KueuePlay::Request& request : play->take_due()) {
      client.send(transaction_of(operation_for(request, play->unit(request.index))),
                  calls.on_reply());
      ++requests;
    }
    client.poll(play->time_until_due());
  }
  client.cancel(watch);
  return calls.result.map([&] { play->report_to(report); });
}

Command kueue_baseline_command() {
  return kueue_command("kueue-baseline", "Play Kueue's baseline load: 15,000 units in 30 queues",
                       {.cohorts = 5,
                        .queues_per_cohort = 6,
                        .classes = {{{"small", 350, 1, 50, 0.2, 0.1},
                                     {"medium", 100, 5, 100, 0.5, 0.5},
                                     {"large", 50, 20, 200, 1, 1.2}}}});
}

Command kueue_large_scale_command() {
  return kueue_command("kueue-large-scale",
                       "Play Kueue's large-scale load: 50,000 units in 1,000 queues",
                       kueue_large_scale_load());
}

}  // namespace sluice::bench
