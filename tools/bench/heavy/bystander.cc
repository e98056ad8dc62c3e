#include "tools/bench/heavy/bystander.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "tools/bench/harness/workload.h"
#include "tools/command/output.h"

namespace sluice::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view bystander_name = "bystander";  // Of its flavor and its namespace.
constexpr std::string_view same_tree_queue = "same-tree";
constexpr std::string_view other_tree_queue = "other-tree";

constexpr Duration status_pause = 1ms;
constexpr Duration write_pause = 50ms;
constexpr Duration group_timeout = 3s;  // As long as the leader's lease.

Operation bystander_submit(std::string_view queue, std::size_t index) {
  Box<Definition> unit = small_unit(index, {whole("cpu", 1)});
  unit.edit().key = {Kind::Unit, bystander_name, fmt::format("{}-{}", queue, index)};
  spec_of(unit).queue_name = queue;
  return creation(std::move(unit));
}

Result<std::shared_ptr<client::Client>> share(Result<client::Client> connected) {
  SLUICE_TRY(connected);
  return std::make_shared<client::Client>(*std::move(connected));
}

}  // namespace

Result<> Bystander::prepare(client::Client& client) {
  const List<ResourceQuota> one_core{{"cpu", {"1"}}};
  SLUICE_TRY(client.transact({{
      creation(definition_of({Kind::Namespace, {}, bystander_name}, NamespaceSpec{})),
      flavor_creation(bystander_name),
      cluster_queue_creation(same_tree_queue, one_core, {.cohort_name = heavy_cohort},
                             {bystander_name}),
      cluster_queue_creation(other_tree_queue, one_core, {}, {bystander_name}),
      local_queue_creation(same_tree_queue, same_tree_queue, bystander_name),
      local_queue_creation(other_tree_queue, other_tree_queue, bystander_name),
  }}));
  return {};
}

Result<> Bystander::observe_server(const Server& server) {
  const auto connected = share(server.connect());
  SLUICE_TRY(connected);
  // The status needs no disk, so a wait for it is time in which the loop served nobody else.
  repeat(status_pause, [this, client = *connected]() -> Result<> {
    const double start = clock_.seconds();
    const auto status = client->call(api::GetStatus{});
    seen_.status.push_back({start, clock_.seconds()});
    SLUICE_TRY(status);
    return {};
  });
  SLUICE_TRY(time_admissions(server, same_tree_queue, seen_.same_tree_seconds));
  return time_admissions(server, other_tree_queue, seen_.other_tree_seconds);
}

Result<> Bystander::time_admissions(const Server& server, std::string_view queue, double& longest) {
  const auto connected = share(server.connect());
  SLUICE_TRY(connected);
  repeat(write_pause,
         [client = *connected, queue, &longest, index = std::size_t{0}]() mutable -> Result<> {
           const Operation submit = bystander_submit(queue, index++);
           const Stopwatch waited;
           const auto admitted = client->perform(submit).and_then([&](const auto&) {
             return client->call(api::Wait{submit.key, Phase::Admitted});
           });
           longest = std::max(longest, waited.seconds());
           SLUICE_TRY(admitted);
           SLUICE_TRY(client->perform({submit.key, op::Finish{}}));
           return {};
         });
  return {};
}

void Bystander::observe_group(const std::vector<std::string>& nodes,
                              const std::atomic<bool>& killed) {
  // A client that reconnected by itself would hide the failures with its retries.
  const client::Options any_node{join(nodes, ","), group_timeout, /*reconnect=*/false};
  repeat(write_pause,
         [this, any_node, &killed, writer = std::shared_ptr<client::Client>(),
          index = std::size_t{0}]() mutable -> Result<> {
           if (killed) return {};
           if (!writer) writer = share(client::Client::connect(any_node)).value_or(nullptr);
           if (writer && writer->perform(bystander_submit("no-queue", index++))) return {};
           writer.reset();
           if (!killed) ++seen_.failed_writes;
           return {};
         });

  // A leader that is stalled does not answer, so a follower is asked.
  const client::Options follower{nodes.back(), group_timeout, /*reconnect=*/false};
  repeat(write_pause, [this, follower, &killed, leader = nodes.front()]() mutable -> Result<> {
    const auto status = client::Client::probe(follower);
    if (!status || killed) return {};
    if (!leader.empty() && status->leader != leader) ++seen_.leader_changes;
    leader = status->leader;
    return {};
  });
}

void Bystander::repeat(Duration pause, std::function<Result<>()> round) {
  Probe& probe = probes_.emplace_back();
  probe.thread =
      std::jthread([&probe, pause, step = std::move(round)](const std::stop_token& stop) {
        while (true) {
          const bool is_last = stop.stop_requested();
          probe.result = step();
          if (is_last || !probe.result) return;
          std::this_thread::sleep_for(pause);
        }
      });
}

Result<> Bystander::stop() {
  // The status is asked for until the last admission is over.
  for (auto probe = probes_.rbegin(); probe != probes_.rend(); ++probe) probe->thread = {};
  for (const Probe& probe : probes_) SLUICE_TRY(probe.result);
  return {};
}

}  // namespace sluice::bench
