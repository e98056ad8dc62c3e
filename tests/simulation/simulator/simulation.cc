#include "tests/simulation/simulator/simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <stdexcept>

#include "tests/simulation/checkers/checkers.h"
#include "tests/simulation/simulator/client.h"
#include "tests/simulation/simulator/crash_message.h"
#include "tests/simulation/simulator/offline_tools.h"
#include "tests/simulation/simulator/subscriber.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using Fault = FaultyDisk::Fault;

constexpr int faults_per_seed = 36;
constexpr int clients_of_each_kind = 3;
constexpr int steps_to_a_fault_max = 500;
constexpr int steps_to_rest_max = 1'000'000;

// The run of one seed: a series of faults, and then a time without any. A fault often follows the
// last at once, so that it hits the recovery.
class SeedRun {
 public:
  SeedRun(Context& context, Report& report)
      : context_(context), rng_(context.rng), report_(report) {
    for (std::uint64_t id = 1; id <= clients_of_each_kind; ++id) {
      clients_.emplace_back(context, Uid{0, id});
      subscribers_.emplace_back(context, workload_);
    }
  }
  SeedRun(const SeedRun&) = delete;
  SeedRun& operator=(const SeedRun&) = delete;
  ~SeedRun() { machine_.kill(); }

  void run() {
    for (int count = 0; count < faults_per_seed && report_.breaches.empty(); ++count)
      inject_fault();
    if (!report_.breaches.empty()) return;
    finish_all_units();
    idle();
    machine_.kill();
    verify_offline(context_, machine_);
    check();
  }

 private:
  void inject_fault() {
    machine_.executor().slow_down(
        rng_.one_in(3) ? std::optional(static_cast<Lane>(rng_.below(lane_count))) : std::nullopt);
    if (rng_.one_in(2)) run_load(rng_.below(160));
    const int roll = rng_.below(100);
    if (roll < 65) return crash();
    if (roll < 85) return fail_the_disk();
    if (roll < 92) return shut_down();
    if (roll < 97) return restart_at_rest();
    restore();
  }

  // From the chosen call on, nothing reaches the disk; after that step, nothing reaches a client.
  void crash() {
    disk_.fail_after(some_call());
    run_load(rng_.one_in(8) ? rng_.below(20) : steps_to_a_fault_max,
             [&] { return disk_.has_failed(); });
    context_.count("crashes");
    if (!context_.is_ready()) context_.count("crashes in a start or a recovery");
    machine_.kill();
    disk_.mend();
    if (rng_.one_in(4)) return;  // Only the process has died.
    context_.count("crashes with loss of power");
    disk_.lose_power(rng_);
    machine_.executor().pass(some_time(), /*frozen=*/true);
  }

  void fail_the_disk() {
    static constexpr std::array faults{std::pair{Fault::InputOutput, "EIO on writing"},
                                       std::pair{Fault::NoSpace, "ENOSPC"},
                                       std::pair{Fault::Reading, "EIO on reading"}};
    const auto [fault, name] = rng_.pick(faults);
    disk_.fail_after(some_call(), fault, rng_.one_in(3) ? 1000 : 1 + rng_.below(3));
    run_load(steps_to_a_fault_max, [&] { return disk_.has_failed(); });
    if (disk_.has_failed()) context_.count(fmt::format("spells of {}", name));
    disk_.report_free_bytes(fault == Fault::NoSpace && rng_.one_in(2) ? 0 : ample_bytes);
    run_load(rng_.below(80));
    disk_.mend();
  }

  void shut_down() {
    if (!machine_.is_running()) machine_.start();
    if (rng_.one_in(4)) disk_.fail_after(rng_.below(20), Fault::InputOutput, 1);
    machine_.drain();
    run_load(steps_to_a_fault_max * 10, [&] { return !machine_.is_running(); });
    if (machine_.is_running()) throw std::runtime_error("drains: a shutdown does not end");
    disk_.mend();
    if (rng_.one_in(2)) disk_.lose_power(rng_);
    if (rng_.one_in(3)) compact_offline(context_, machine_);
    if (rng_.one_in(3)) interrupt_an_upgrade(context_, machine_);
  }

  void restart_at_rest() {
    settle();
    machine_.kill();
    damage_copy(context_, machine_);
    disk_.lose_power(rng_);
    verify_offline(context_, machine_);
    run_idle_for(0s);
    context_.history.rests.back().head_after_restart = context_.service->health().head;
    context_.count("restarts at rest");
  }

  void restore() {
    const auto was_answered = [](const Backup& backup) { return backup.head.has_value(); };
    if (std::ranges::none_of(context_.history.backups, was_answered)) return back_up();
    settle();
    machine_.kill();
    for (SimulatedClient& client : clients_) client.give_up();
    restore_backup(context_, machine_, backup_directory(),
                   machine_.path(fmt::format("restored{}", report_.histories.size())));
    check();
    const Restore& restored = *context_.history.restore;
    if (restored.found) context_.history = History{restored.store_id, *restored.found};
  }

  // Each round frees all quota, so that the units behind get their turn.
  void finish_all_units() {
    for (int round = 3; round >= 0; --round) {
      settle();
      Transaction finishes;
      for (const auto& [key, object] : context_.known) {
        if (key.kind != Kind::Unit || phase_of(*object) == Phase::Finished) continue;
        if (round == 0 || object->status_as<UnitStatus>().admission) {
          finishes.operations.emplace_back(key, op::Finish{.force = true});
        }
      }
      if (!finishes.operations.empty()) clients_.front().send(api::Transact{finishes, true});
    }
  }

  void idle() {
    settle();
    run_idle_for(72h);  // The finished units go, and then their history.
    const std::uint64_t calls_before = machine_.disk_calls();
    const std::uint64_t wake_ups = run_idle_for(24h);
    context_.history.idle_periods.push_back({wake_ups, machine_.disk_calls() - calls_before});
    settle();
  }

  void check() {
    std::ranges::move(check_all(context_.history), std::back_inserter(report_.breaches));
    context_.counts["changes"] +=
        number(context_.history.head()) - number(context_.history.origin.head);
    report_.histories.push_back(context_.history);
  }

  // Clients, subscribers and the server act, in a random order. A server that has stopped is
  // started again.
  void run_load(
      int steps, const std::function<bool()>& until = [] { return false; }) {
    for (; steps > 0 && !until(); --steps) {
      if (!machine_.is_running()) machine_.start();
      const int roll = rng_.below(1000);
      SimulatedClient& client = rng_.pick(clients_);
      if (roll < 660) {
        step();
      } else if (roll < 860) {
        if (client.stay_connected()) client.send(workload_.next());
      } else if (roll < 870) {
        client.hang_up();
      } else if (roll < 930) {
        rng_.pick(subscribers_).act();
      } else if (roll < 999) {
        machine_.executor().pass(some_time(), /*frozen=*/rng_.one_in(3));
      } else {
        back_up();
      }
    }
  }

  void settle() {
    disk_.report_free_bytes(ample_bytes);
    machine_.executor().slow_down({});
    // RocksDB may keep an earlier failure to itself until the next write, so one try is not enough.
    bool is_settled = false;
    for (int tries = 0; tries < 30 && !is_settled; ++tries) {
      run_idle_for(1s);
      for (SimulatedSubscriber& subscriber : subscribers_) subscriber.read_all();
      for (SimulatedClient& client : clients_) client.stay_connected();
      run_idle_for(0s);
      is_settled =
          context_.is_ready() && std::ranges::all_of(clients_, &SimulatedClient::stay_connected);
    }
    context_.history.rests.push_back(
        {context_.tick(), is_settled, context_.service->health().head});
    if (!is_settled) give_up("progress", check_progress);
    machine_.read_journal();
  }

  // With no input. Returns how many steps the server took.
  int run_idle_for(Duration time) {
    RandomExecutor& executor = machine_.executor();
    const Instant end = executor.now().steady + time;
    for (int steps = 0; steps < steps_to_rest_max; ++steps) {
      if (!machine_.is_running()) machine_.start();
      while (!step()) {
        if (executor.now().steady == end) return steps;
        executor.pass(end - executor.now().steady);
      }
    }
    throw std::runtime_error("idleness: the server never comes to rest");
  }

  bool step() {
    const bool busy = machine_.step();
    if (machine_.has_given_up()) give_up("damage", check_damage);
    return busy;
  }

  // With no server to read the journal's end from, only durability can still be judged.
  [[noreturn]] void give_up(std::string_view name, decltype(check_damage) checker) {
    History& history = context_.history;
    history.journal_lost = history.starts.empty() ? 0 : history.starts.back().at;
    const Timeline timeline(history);
    if (const Breach loss = check_durability(history, timeline)) {
      report_.breaches.push_back("durability: " + *loss);
    }
    throw std::runtime_error(fmt::format("{}: {}", name, checker(history, timeline).value()));
  }

  void back_up() {
    if (!context_.is_ready()) return;
    if (!operator_) operator_.emplace(*context_.service, service::SessionOptions{});
    operator_->call(
        api::Backup{backup_directory()}, [this, asked = context_.tick()](const auto& made) {
          context_.history.backups.push_back({asked, made.map(&api::BackupReceipt::revision)});
          context_.count(made ? "backups" : "backups that failed");
        });
  }

  void lose_server() {
    operator_.reset();
    for (SimulatedClient& client : clients_) client.lose_server();
    for (SimulatedSubscriber& subscriber : subscribers_) subscriber.lose_server();
  }

  std::string backup_directory() const {
    return machine_.path(fmt::format("backup{}", report_.histories.size()));
  }
  // A commit makes two calls, and a start or a backup some dozens.
  int some_call() { return rng_.below(rng_.one_in(3) ? 12 : 70); }
  Duration some_time() { return 1ms * rng_.below(rng_.one_in(10) ? 20'000 : 400); }

  static constexpr std::uint64_t ample_bytes = 1024 * limits::mib;

  Context& context_;
  SeededRandom& rng_;
  Report& report_;
  Workload workload_{context_.rng.any(), context_.known,
                     [this] { return context_.recent_revision(); }};
  Machine machine_{context_, [this] { lose_server(); }};
  FaultyDisk& disk_ = machine_.disk();
  std::deque<SimulatedClient> clients_;
  std::deque<SimulatedSubscriber> subscribers_;
  std::optional<service::Session> operator_;
};

}  // namespace

Report simulate(const Plan& plan) {
  const CrashMessage crash_message("replay it with: " + replay_command(plan));
  const std::unique_ptr<Wiring> wiring = wiring_with(plan.planted);
  Context context{plan.seed, SeededRandom(plan.seed), *wiring, plan.trace};
  context.history.store_id = {1, plan.seed};
  Report report;
  try {
    SeedRun(context, report).run();
  } catch (const std::exception& error) {
    report.breaches.emplace_back(error.what());
  }
  report.counts = std::move(context.counts);
  return report;
}

std::string replay_command(const Plan& plan) {
  return fmt::format("./dev simulate --seed {}{}{}", plan.seed,
                     plan.planted.empty() ? "" : " --plant ", plan.planted);
}

}  // namespace sluice::test
