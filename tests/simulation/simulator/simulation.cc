#include "tests/simulation/simulator/simulation.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <stdexcept>

#include "tests/simulation/checkers/checkers.h"
#include "tests/simulation/simulator/chores.h"
#include "tests/simulation/simulator/client.h"
#include "tests/simulation/simulator/last_words.h"
#include "tests/simulation/simulator/subscriber.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using Fault = FaultyDisk::Fault;

constexpr int episodes_per_life = 36;
constexpr int actors_of_each_kind = 3;
constexpr int steps_to_a_fault_max = 500;
constexpr int steps_to_rest_max = 1'000'000;

// A life is a row of episodes, each with one kind of trouble, and then a calm end. An episode often
// begins where the last left off, so that its trouble meets the recovery from that one's.
class Life {
 public:
  Life(Scene& scene, Report& report) : scene_(scene), dice_(scene.dice), report_(report) {
    for (std::uint64_t id = 1; id <= actors_of_each_kind; ++id) {
      clients_.emplace_back(scene, Uid{0, id});
      subscribers_.emplace_back(scene, workload_);
    }
  }
  Life(const Life&) = delete;
  Life& operator=(const Life&) = delete;
  ~Life() { machine_.kill(); }

  void live() {
    for (int count = 0; count < episodes_per_life && report_.breaches.empty(); ++count) episode();
    if (!report_.breaches.empty()) return;
    run_dry();
    idle();
    machine_.kill();
    verify_offline(scene_, machine_);
    check();
  }

 private:
  void episode() {
    machine_.executor().slow_down(
        dice_.one_in(3) ? std::optional(static_cast<Lane>(dice_.below(lane_count))) : std::nullopt);
    if (dice_.one_in(2)) bustle(dice_.below(160));
    const int roll = dice_.below(100);
    if (roll < 65) return crash();
    if (roll < 85) return fail_the_disk();
    if (roll < 92) return shut_down();
    if (roll < 97) return restart_at_rest();
    restore();
  }

  // From the chosen call on, nothing reaches the disk; after that step, nothing reaches a client.
  void crash() {
    disk_.fail_after(some_call());
    bustle(dice_.one_in(8) ? dice_.below(20) : steps_to_a_fault_max,
           [&] { return disk_.has_failed(); });
    scene_.count("crashes");
    if (!scene_.is_ready()) scene_.count("crashes in a start or a recovery");
    machine_.kill();
    disk_.mend();
    if (dice_.one_in(4)) return;  // Only the process has died.
    scene_.count("crashes with loss of power");
    disk_.lose_power(dice_);
    machine_.executor().pass(some_time(), /*frozen=*/true);
  }

  void fail_the_disk() {
    static constexpr std::array faults{std::pair{Fault::InputOutput, "EIO on writing"},
                                       std::pair{Fault::NoSpace, "ENOSPC"},
                                       std::pair{Fault::Reading, "EIO on reading"}};
    const auto [fault, name] = dice_.pick(faults);
    disk_.fail_after(some_call(), fault, dice_.one_in(3) ? 1000 : 1 + dice_.below(3));
    bustle(steps_to_a_fault_max, [&] { return disk_.has_failed(); });
    if (disk_.has_failed()) scene_.count(fmt::format("spells of {}", name));
    disk_.report_free_bytes(fault == Fault::NoSpace && dice_.one_in(2) ? 0 : ample_bytes);
    bustle(dice_.below(80));
    disk_.mend();
  }

  void shut_down() {
    if (!machine_.is_running()) machine_.start();
    if (dice_.one_in(4)) disk_.fail_after(dice_.below(20), Fault::InputOutput, 1);
    machine_.drain();
    bustle(steps_to_a_fault_max * 10, [&] { return !machine_.is_running(); });
    if (machine_.is_running()) throw std::runtime_error("drains: a shutdown does not end");
    disk_.mend();
    if (dice_.one_in(2)) disk_.lose_power(dice_);
    if (dice_.one_in(3)) compact_offline(scene_, machine_);
  }

  void restart_at_rest() {
    come_to_rest();
    machine_.kill();
    damage_a_copy(scene_, machine_);
    disk_.lose_power(dice_);
    verify_offline(scene_, machine_);
    let_pass(0s);
    scene_.history.rests.back().head_after_restart = scene_.service->health().head;
    scene_.count("restarts at rest");
  }

  void restore() {
    const auto was_answered = [](const Backup& backup) { return backup.head.has_value(); };
    if (std::ranges::none_of(scene_.history.backups, was_answered)) return back_up();
    come_to_rest();
    machine_.kill();
    for (SimulatedClient& client : clients_) client.give_up();
    restore_backup(scene_, machine_, backup_directory(),
                   machine_.path(fmt::format("restored{}", report_.histories.size())));
    check();
    const Restore& restored = *scene_.history.restore;
    if (restored.found) scene_.history = History{restored.store_id, *restored.found};
  }

  // Each round frees all quota, so that the units behind get their turn.
  void run_dry() {
    for (int round = 3; round >= 0; --round) {
      come_to_rest();
      Transaction finishes;
      for (const auto& [key, object] : scene_.known) {
        if (key.kind != Kind::Unit || phase_of(*object) == Phase::Finished) continue;
        if (round == 0 || object->status_as<UnitStatus>().admission) {
          finishes.operations.emplace_back(key, op::Finish{.force = true});
        }
      }
      if (!finishes.operations.empty()) clients_.front().send(api::Transact{finishes, true});
    }
  }

  void idle() {
    come_to_rest();
    let_pass(72h);  // The finished units go, and then their history.
    const std::uint64_t calls_before = machine_.disk_calls();
    const std::uint64_t wake_ups = let_pass(24h);
    scene_.history.idle_spells.push_back({wake_ups, machine_.disk_calls() - calls_before});
    come_to_rest();
  }

  void check() {
    std::ranges::move(check_all(scene_.history), std::back_inserter(report_.breaches));
    scene_.tally["changes"] += number(scene_.history.head()) - number(scene_.history.origin.head);
    report_.histories.push_back(scene_.history);
  }

  // Everybody acts, in a random order. A server that has stopped is started again.
  void bustle(
      int steps, const std::function<bool()>& until = [] { return false; }) {
    for (; steps > 0 && !until(); --steps) {
      if (!machine_.is_running()) machine_.start();
      const int roll = dice_.below(1000);
      SimulatedClient& client = dice_.pick(clients_);
      if (roll < 660) {
        step();
      } else if (roll < 860) {
        if (client.stay_connected()) client.send(workload_.next());
      } else if (roll < 870) {
        client.hang_up();
      } else if (roll < 930) {
        dice_.pick(subscribers_).act();
      } else if (roll < 999) {
        machine_.executor().pass(some_time(), /*frozen=*/dice_.one_in(3));
      } else {
        back_up();
      }
    }
  }

  void come_to_rest() {
    disk_.report_free_bytes(ample_bytes);
    machine_.executor().slow_down({});
    // RocksDB may keep an earlier failure to itself until the next write, so one try is not enough.
    bool is_calm = false;
    for (int tries = 0; tries < 30 && !is_calm; ++tries) {
      let_pass(1s);
      for (SimulatedSubscriber& subscriber : subscribers_) subscriber.read_on();
      for (SimulatedClient& client : clients_) client.stay_connected();
      let_pass(0s);
      is_calm =
          scene_.is_ready() && std::ranges::all_of(clients_, &SimulatedClient::stay_connected);
    }
    scene_.history.rests.push_back({scene_.tick(), is_calm, scene_.service->health().head});
    if (!is_calm) give_up("progress", check_progress);
    machine_.read_journal();
  }

  // With no input. Returns how many steps the server took.
  int let_pass(Duration time) {
    DicedExecutor& executor = machine_.executor();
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
    History& history = scene_.history;
    history.journal_lost = history.starts.empty() ? 0 : history.starts.back().at;
    const Timeline timeline(history);
    if (const Breach loss = check_durability(history, timeline)) {
      report_.breaches.push_back("durability: " + *loss);
    }
    throw std::runtime_error(fmt::format("{}: {}", name, checker(history, timeline).value()));
  }

  void back_up() {
    if (!scene_.is_ready()) return;
    if (!operator_) operator_.emplace(*scene_.service, service::SessionOptions{});
    operator_->call(
        api::Backup{backup_directory()}, [this, asked = scene_.tick()](const auto& made) {
          scene_.history.backups.push_back({asked, made.map(&api::BackupReceipt::revision)});
          scene_.count(made ? "backups" : "backups that failed");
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
  int some_call() { return dice_.below(dice_.one_in(3) ? 12 : 70); }
  Duration some_time() { return 1ms * dice_.below(dice_.one_in(10) ? 20'000 : 400); }

  static constexpr std::uint64_t ample_bytes = 1024 * limits::mib;

  Scene& scene_;
  Dice& dice_;
  Report& report_;
  Workload workload_{scene_.dice.any(), scene_.known, [this] { return scene_.recent_revision(); }};
  Machine machine_{scene_, [this] { lose_server(); }};
  FaultyDisk& disk_ = machine_.disk();
  std::deque<SimulatedClient> clients_;
  std::deque<SimulatedSubscriber> subscribers_;
  std::optional<service::Session> operator_;
};

}  // namespace

Report simulate(const Plan& plan) {
  const LastWords last_words("replay it with: " + replay_command(plan));
  const std::unique_ptr<Wiring> wiring = wiring_with(plan.planted);
  Scene scene{Dice(plan.seed), *wiring, plan.trace};
  scene.history.store_id = {1, plan.seed};
  Report report;
  try {
    Life(scene, report).live();
  } catch (const std::exception& cut_short) {
    report.breaches.emplace_back(cut_short.what());
  }
  report.tally = std::move(scene.tally);
  return report;
}

std::string replay_command(const Plan& plan) {
  return fmt::format("./dev simulate --seed {}{}{}", plan.seed,
                     plan.planted.empty() ? "" : " --plant ", plan.planted);
}

}  // namespace sluice::test
