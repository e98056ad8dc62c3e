#include "tools/bench/scenarios/kueue.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <queue>
#include <vector>

#include "tools/bench/harness/server.h"
#include "tools/bench/harness/timing.h"
#include "tools/bench/harness/workload.h"
#include "tools/bench/scenarios/commands.h"

namespace sluice::bench {
namespace {

constexpr std::size_t nominal_cores = 20;
constexpr std::size_t borrowable_cores = 100;

// Submits the units when they are due, and plays their owners: a unit finishes its run time after
// its admission event, and a preempted one is released at once and starts over.
class KueueDriver {
 public:
  KueueDriver(client::Client& client, const KueueLoad& load)
      : client_(client), load_(load), cohort_cores_(load.cohorts) {
    for (const UnitClass& type : load.classes) {
      for (std::size_t turn = 1; turn <= type.count; ++turn) {
        const double due = scaled(static_cast<double>(turn) * type.interval_seconds);
        for (std::size_t queue = 0; queue < load.queues(); ++queue) {
          units_.push_back({&type, queue, due});
        }
      }
    }
    std::ranges::stable_sort(units_, {}, &Unit::due);
  }

  Result<> run() {
    const auto watch = client_.watch({.filter = {.kind = Kind::Unit, .ns = default_namespace}},
                                     {.on_start = [this](Revision) { clock_.emplace(); },
                                      .on_events = [this](auto events) { follow(events); },
                                      .on_end = [this](const Error& why) { calls_.note(why); }});
    while (calls_.result && (finished_ < units_.size() || calls_.replies < requests_)) {
      client_.poll(clock_ ? send_due() : std::nullopt);
    }
    client_.cancel(watch);
    wall_seconds_ = clock_ ? clock_->seconds() : 0;
    return calls_.result;
  }

  void report_to(Report& report) const {
    const auto cores = static_cast<double>(load_.queues() * nominal_cores);
    double work = 0;
    for (const Unit& unit : units_) {
      work += scaled(unit.type->run_seconds) * static_cast<double>(unit.type->cores);
    }
    report.count("units", "units, each finished once", static_cast<double>(units_.size()));
    report.seconds("wall", "wall time", wall_seconds_);
    report.seconds("quotaBound", "the quota alone needs", work / cores);
    report.percent("utilisation", "quota reserved", reserved_core_seconds_ / cores / wall_seconds_);
    report.percent("useful", "quota in runs that finished", work / cores / wall_seconds_);
    report.count("preemptions", "preemptions", static_cast<double>(preemptions_));
    for (const UnitClass& type : load_.classes) {
      double waited = 0;
      for (const Unit& unit : units_) {
        if (unit.type == &type) waited += unit.first_admitted.value_or(unit.due) - unit.due;
      }
      report.seconds(fmt::format("{}MeanWait", type.name),
                     fmt::format("mean wait for first admission, {}", type.name),
                     waited / static_cast<double>(type.count * load_.queues()));
    }
  }

 private:
  struct Unit {
    const UnitClass* type = nullptr;
    std::size_t queue = 0;
    double due = 0;
    std::optional<double> first_admitted;
    std::optional<double> reserved_since;
    Revision running_epoch{};  // None once its finish or release has been sent.
    bool finished = false;
  };
  struct RunEnd {
    double due = 0;
    std::size_t index = 0;
    Revision epoch{};

    bool operator>(const RunEnd& other) const { return due > other.due; }
  };

  double scaled(double seconds) const { return seconds / static_cast<double>(load_.speedup); }

  void send(Operation operation) {
    client_.send(transaction_of(std::move(operation)), calls_.on_reply());
    ++requests_;
  }

  // Returns when more will be due, unless that depends on the server.
  std::optional<Duration> send_due() {
    const double now = clock_->seconds();
    for (; !ends_.empty() && ends_.top().due <= now; ends_.pop()) {
      const RunEnd& end = ends_.top();
      if (units_[end.index].running_epoch == end.epoch) stop(end.index, op::Finish{});
    }
    for (; submitted_ < units_.size() && units_[submitted_].due <= now; ++submitted_) {
      const Unit& unit = units_[submitted_];
      auto definition =
          small_unit(submitted_, {whole("cpu", unit.type->cores)}, unit.type->priority);
      spec_of(definition).queue_name = numbered_queue(unit.queue);
      send(creation(std::move(definition)));
    }
    const double next = std::min(ends_.empty() ? HUGE_VAL : ends_.top().due,
                                 submitted_ < units_.size() ? units_[submitted_].due : HUGE_VAL);
    if (std::isinf(next)) return std::nullopt;
    return std::chrono::ceil<Duration>(std::chrono::duration<double>(next - clock_->seconds()));
  }

  void stop(std::size_t index, Action action) {
    const Revision epoch = std::exchange(units_[index].running_epoch, {});
    send({unit_key(index), std::move(action), {.epoch = epoch}});
  }

  void follow(std::span<const client::Event> events) {
    const double now = clock_->seconds();
    for (const client::Event& event : events) {
      const std::size_t index = unit_index(event.key);
      Unit& unit = units_.at(index);
      if (event.cause == Cause::Admitted) {
        reserve(event.key, unit, now);
        unit.running_epoch = event.revision;
        ends_.push({now + scaled(unit.type->run_seconds), index, event.revision});
      } else if (event.cause == Cause::Preempted) {
        ++preemptions_;
        // Otherwise its finish is on the way.
        if (unit.running_epoch != Revision{}) stop(index, op::Release{});
      } else if (event.cause == Cause::Released || event.cause == Cause::Finished) {
        give_back(event.key, unit, now);
        unit.finished = event.cause == Cause::Finished;
        if (unit.finished) ++finished_;
      }
    }
  }

  void reserve(const Key& key, Unit& unit, double now) {
    std::size_t& used = cohort_cores_[unit.queue / load_.queues_per_cohort];
    used += unit.type->cores;
    if (unit.reserved_since || unit.finished) wrong(key, "was admitted twice");
    if (used > load_.queues_per_cohort * nominal_cores) wrong(key, "passed its cohort's quota");
    unit.reserved_since = now;
    if (!unit.first_admitted) unit.first_admitted = now;
  }

  void give_back(const Key& key, Unit& unit, double now) {
    if (!unit.reserved_since) return wrong(key, "ended a run that had not begun");
    cohort_cores_[unit.queue / load_.queues_per_cohort] -= unit.type->cores;
    reserved_core_seconds_ += (now - *unit.reserved_since) * static_cast<double>(unit.type->cores);
    unit.reserved_since.reset();
  }

  void wrong(const Key& key, std::string_view what) {
    calls_.note({Code::Invalid, fmt::format("the run is wrong: {} {}", to_string(key), what)});
  }

  client::Client& client_;
  const KueueLoad& load_;
  std::vector<Unit> units_;  // In the order in which they are due.
  std::priority_queue<RunEnd, std::vector<RunEnd>, std::greater<>> ends_;
  std::vector<std::size_t> cohort_cores_;  // Reserved, as the events tell.
  std::optional<Stopwatch> clock_;         // From the start of the watch.
  FirstError calls_;
  std::size_t requests_ = 0;
  std::size_t submitted_ = 0;
  std::size_t finished_ = 0;
  std::size_t preemptions_ = 0;
  double reserved_core_seconds_ = 0;
  double wall_seconds_ = 0;
};

Result<> measure_kueue_load(const KueueLoad& load, const Workspace& workspace, Report& report) {
  const auto server = Server::start(workspace / "server");
  SLUICE_TRY(server);
  auto client = (*server)->connect();
  SLUICE_TRY(client);
  SLUICE_TRY(client->perform(flavor_creation()));
  SLUICE_TRY(create_kueue_queues(*client, load));

  const double cpu_before = (*server)->cpu_seconds();
  SLUICE_TRY(play_kueue_load(*client, load, report));
  report.seconds("serverCpu", "server CPU", (*server)->cpu_seconds() - cpu_before);
  report.mebibytes("serverMemory", "server memory at the end", (*server)->resident_bytes());
  for (std::size_t queue = 0; queue < load.queues(); ++queue) {
    SLUICE_TRY(expect_queue(*client, 0, 0, numbered_queue(queue)));
  }
  return {};
}

Command kueue_command(const std::string& name, std::string summary, const KueueLoad& full) {
  auto load = std::make_shared<KueueLoad>(full);
  return scenario_command(
      {.name = name,
       .summary = std::move(summary),
       .details = "Small, medium and large units arrive at every queue and run for a set time. "
                  "Queues borrow from their cohort, reclaim, and preempt by priority. A preempted "
                  "unit is released at once and starts over.",
       .example = "sluice-bench " + name,
       .options = {{"--cohorts", "N", fmt::format("Cohorts (default {})", full.cohorts),
                    into(load->cohorts, 1, 1000)},
                   {"--queues", "N",
                    fmt::format("Queues in each cohort (default {})", full.queues_per_cohort),
                    into(load->queues_per_cohort, 1, 1000)},
                   {"--speedup", "N", "Divide every interval and run time by this (default 1)",
                    into(load->speedup, 1)}}},
      [load](const Workspace& workspace, Report& report) {
        return measure_kueue_load(*load, workspace, report);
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
  quota.nominal_quota = {std::to_string(nominal_cores)};
  quota.borrowing_limit = Quantity{std::to_string(borrowable_cores)};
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
  KueueDriver driver(client, load);
  return driver.run().map([&] { driver.report_to(report); });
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
