#include "tools/bench/heavy/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "tools/bench/harness/etcd_members.h"
#include "tools/bench/harness/port.h"
#include "tools/bench/harness/workload.h"

namespace sluice::bench {

Result<Measurement> Trial::run(const Workspace& workspace, const HeavyScenario& scenario,
                               std::size_t size, const TrialOptions& options) {
  const auto etcd = EtcdMembers::start("etcd", workspace.directory, scenario.in_group ? 1 : 0);
  SLUICE_TRY(etcd);
  Trial trial(scenario, options);
  Measurement& measured = trial.measured_;
  measured.size = size == 0 ? 0 : trial.scaled(size);
  SLUICE_TRY(trial.start_servers(workspace, etcd->urls()));

  const double cpu_before = trial.usage().cpu_seconds;
  const Result<> played = trial.play_within_limit();
  const ServerUsage used = trial.usage();
  measured.total_cpu = used.cpu_seconds - cpu_before;
  measured.peak_bytes = used.peak_bytes;

  // The scenario's client does not follow a new leader.
  const bool lost_leader =
      scenario.in_group && !played &&
      (played.error().code == Code::Unavailable || played.error().code == Code::OutcomeUnknown);
  if (trial.killed_ || lost_leader) {
    measured.outcome = TrialOutcome::Unfinished;
    measured.cpu_each.reset();
    if (!trial.killed_) measured.failed_writes = measured.failed_writes.value_or(0) + 1;
  } else if (!played) {
    measured.outcome = TrialOutcome::Failed;
    measured.failure = to_string(played.error());
  }
  return measured;
}

std::size_t Trial::scaled(std::size_t count) const {
  return std::max<std::size_t>(count / options_.divisor, 2);
}

Result<> Trial::start_servers(const Workspace& workspace, const std::string& etcd) {
  while (servers_.size() < (scenario_.in_group ? 3 : 1)) {
    std::vector<std::string> flags = scenario_.flags;
    if (scenario_.in_group) {
      const auto port = free_port();
      SLUICE_TRY(port);
      nodes_.push_back(fmt::format("127.0.0.1:{}", *port));
      flags.insert(flags.end(), {"--etcd", etcd, "--listen", nodes_.back()});
    }
    auto server = Server::start(workspace / std::to_string(servers_.size()), flags);
    SLUICE_TRY(server);
    servers_.push_back(*std::move(server));
  }
  return servers_.front()->connect().map(
      [&](client::Client connected) { client_ = std::move(connected); });
}

Result<> Trial::play_within_limit() {
  std::promise<void> ended;
  const std::jthread watchdog([this, end = ended.get_future()] {
    if (end.wait_for(options_.limit) == std::future_status::ready) return;
    usage_when_killed_ = usage();
    killed_ = true;
    for (const auto& server : servers_) server->kill();
  });
  const auto play = [&]() -> Result<> {
    SLUICE_TRY(client().perform(flavor_creation()));
    if (scenario_.has_bystander) SLUICE_TRY(Bystander::prepare(client()));
    return scenario_.play(*this);
  };
  Result<> played = play();
  ended.set_value();
  return played;
}

Trial::ServerUsage Trial::usage() const {
  const Server& server = *servers_.front();
  const ServerUsage now{server.cpu_seconds(), server.peak_resident_bytes()};
  return killed_ ? usage_when_killed_ : now;
}

Result<> Trial::measure(const std::function<Result<>()>& work, std::size_t operations) {
  const Server& server = *servers_.front();
  server.await_idle();
  if (killed_) return fail(Code::Timeout, "the preparation has taken all the time");
  const double cpu_before = usage().cpu_seconds;
  Bystander bystander(clock_);
  if (scenario_.has_bystander) SLUICE_TRY(bystander.observe_server(server));
  if (scenario_.in_group) bystander.observe_group(nodes_, killed_);

  const Stopwatch stopwatch;
  const Result<> worked = work();
  measured_.wall = stopwatch.seconds();
  const Result<> observed = bystander.stop();
  note(bystander.observations());

  server.await_idle();  // What the work has left for later is part of its cost.
  const double cpu = usage().cpu_seconds - cpu_before;
  measured_.cpu = cpu;
  if (operations > 0) measured_.cpu_each = cpu / static_cast<double>(operations);
  return worked ? observed : worked;
}

Result<> Trial::transact_large(Transaction transaction) {
  const double start = clock_.seconds();
  const auto receipt = client().transact(std::move(transaction));
  large_transaction_ = {start, clock_.seconds()};
  SLUICE_TRY(receipt);
  return {};
}

void Trial::note(const Bystander::Observations& seen) {
  if (!scenario_.has_bystander) return;
  std::vector<Bystander::Wait> waits = seen.status;
  std::ranges::sort(waits, std::greater(), &Bystander::Wait::seconds);
  // Only the longest wait meanwhile is the transaction's. The others are of the work that follows.
  if (const auto& large = large_transaction_) {
    const auto own = std::ranges::find_if(waits, [&](const Bystander::Wait& wait) {
      return wait.start < large->end && wait.end > large->start;
    });
    measured_.transaction_stall = own == waits.end() ? 0 : own->seconds();
    if (own != waits.end()) waits.erase(own);
  }
  measured_.stall = waits.empty() ? 0 : waits.front().seconds();
  measured_.same_tree_admission = seen.same_tree_seconds;
  measured_.other_tree_admission = seen.other_tree_seconds;
  if (!scenario_.in_group) return;
  measured_.failed_writes = static_cast<double>(seen.failed_writes);
  measured_.leader_changes = static_cast<double>(seen.leader_changes);
}

}  // namespace sluice::bench
