#include "tools/run/runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "tools/cli/columns.h"
#include "tools/cli/requests.h"
#include "tools/command/output.h"
#include "tools/run/held_unit.h"
#include "tools/run/process_group.h"

namespace sluice::run {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// How long a finish waits for a server that is away. After that, the lease's end does its work.
constexpr Duration finish_patience = seconds(60);
constexpr Duration brief_patience = seconds(2);
// A zombie whose parent has left the group stays in it for ever.
constexpr Duration kill_patience = seconds(10);
// Not every end of a process in the group brings us a SIGCHLD.
constexpr Duration group_check_interval = milliseconds(50);
constexpr Duration longest_poll = std::chrono::hours(1);

// How `sluice run` ends.
struct Ending {
  int exit_code = 0;
  std::string message;  // For the Finished condition.
  Duration patience = finish_patience;
};

// Only a change to the unit lets such a one run again.
bool is_deactivated_for_good(const Object& unit) {
  const Condition* evicted = find_true(conditions_of(unit), condition::evicted);
  return !unit.spec_as<UnitSpec>().active && evicted != nullptr &&
         evicted->reason.view().starts_with("DeactivatedDueTo");
}

bool can_wait_again(const Object& unit) {
  return !unit.metadata().deletion_time && !is_deactivated_for_good(unit);
}

class Runner {
 public:
  Runner(client::Client client, Signals signals, const Plan& plan)
      : client_(std::move(client)), signals_(std::move(signals)), plan_(plan) {}

  Result<int> run(const Box<Definition>& definition) {
    SLUICE_TRY(submit(definition));
    if (!held_) return 128 + ending_signal_;
    std::optional<Ending> ending;
    while (!ending) {
      ending = await_admission();
      if (!ending) ending = run_command();
    }
    finish(*ending);
    return ending->exit_code;
  }

 private:
  // Leaves `held_` empty if a signal comes first; the lease then ends the unit, if there is one.
  Result<> submit(const Box<Definition>& definition) {
    const Instant sent = steady_now();
    const Claim claim{fmt::format("{} (sluice run)", cli::own_name()), plan_.lease, true};
    const Operation create(definition->key, op::Create{definition, true, claim});
    const std::optional<Result<api::Receipt>> receipt =
        transact({create}, client_.options().timeout);
    if (!receipt) return {};
    SLUICE_TRY(*receipt);
    held_.emplace(client_, (*receipt)->results.front(), plan_.lease, sent);
    return {};
  }

  // Empty once the unit is admitted, with enough of its lease left to start.
  std::optional<Ending> await_admission() {
    const Instant give_up = plan_.timeout ? steady_now() + *plan_.timeout : Instant::max();
    std::string shown;
    for (;;) {
      if (ending_signal_ != 0) {
        return Ending{128 + ending_signal_, fmt::format("Signal {} ended the wait", ending_signal_),
                      brief_patience};
      }
      if (held_->loss()) return failure(1, "was lost while it waited: " + *held_->loss());
      if (!can_wait_again(unit())) return failure(1, "cannot run: it is " + cli::standing(unit()));
      const Phase phase = phase_of(unit());
      if (phase == Phase::Admitted && held_->safe_until() > steady_now() + plan_.lease / 3)
        return std::nullopt;
      if (phase == Phase::Evicting) {
        release();
        continue;
      }
      // The receipt's version is from before admission had its say.
      if (held_->is_followed() && phase != Phase::Admitted) {
        const std::string standing = cli::standing(unit());
        if (std::exchange(shown, standing) != standing) tell("is " + standing);
        if (steady_now() >= give_up) {
          return failure(1,
                         fmt::format("was not admitted within {}", format_duration(*plan_.timeout)),
                         brief_patience);
        }
      }
      poll(held_->is_followed() && phase != Phase::Admitted ? give_up : Instant::max());
    }
  }

  // Empty if the unit is to wait again.
  std::optional<Ending> run_command() {
    const Revision epoch = unit().status_as<UnitStatus>().epoch;
    tell("is admitted");
    const Labels environment{{"SLUICE_EPOCH", std::to_string(number(epoch))},
                             {"SLUICE_NAMESPACE", unit().key().ns},
                             {"SLUICE_UNIT", unit().key().name}};
    ProcessGroup& group = group_.emplace();
    lapsed_ = false;
    if (const Result<> started =
            group.start(plan_.command, environment, signals_, held_->safe_until());
        !started) {
      group_.reset();
      return failure(1, "cannot run: " + started.error().message);
    }
    const auto has_quota = [&] {
      return phase_of(unit()) == Phase::Admitted && unit().status_as<UnitStatus>().epoch == epoch;
    };
    while (!group.exit_code() && has_quota() && !is_unaccounted()) poll(Instant::max());

    const bool evicted = !group.exit_code() && !is_unaccounted();
    const std::string standing = cli::standing(unit());
    if (evicted) warn(fmt::format("is {}; stopping the command", standing));
    const bool completed = group.exit_code() && !lapsed_;
    stop_group();
    const int code = group.exit_code().value_or(128 + SIGKILL);
    group_.reset();

    if (completed) return Ending{code, fmt::format("The command exited with code {}", code)};
    if (held_->loss())
      return failure(exit_interrupted, "was lost, so the command was killed: " + *held_->loss());
    if (lapsed_) {
      return failure(exit_interrupted,
                     "could not renew its lease in time, so the command was killed",
                     brief_patience);
    }
    if (plan_.requeue && ending_signal_ == 0 && can_wait_again(unit())) return std::nullopt;
    return Ending{exit_interrupted, "The command was stopped: the unit was " + standing};
  }

  bool is_unaccounted() const { return lapsed_ || held_->loss(); }

  // SIGTERM, and SIGKILL after the grace period, which lasts only while the quota is still ours.
  // This also ends what a finished command has left behind.
  void stop_group() {
    const auto await_group = [&](Duration patience, bool while_accounted) {
      const Instant until = steady_now() + patience;
      while (!group_->is_gone() && steady_now() < until && !(while_accounted && is_unaccounted())) {
        poll(std::min(until, steady_now() + group_check_interval));
      }
    };
    if (!is_unaccounted()) {
      group_->signal(SIGTERM);
      group_->signal(SIGCONT);
      await_group(plan_.grace, true);
    }
    group_->signal(SIGKILL);
    await_group(kill_patience, false);
  }

  // Returns when the watch has shown the release, or the reason why it was refused.
  void release() {
    const Revision before = unit().revision;
    transact({held_->fenced(op::Release{})}, client_.options().timeout);
    await_news(before);
  }

  void await_news(Revision known) {
    const Instant until = steady_now() + brief_patience;
    while (unit().revision == known && !held_->loss() && steady_now() < until) poll(until);
  }

  void finish(const Ending& ending) {
    ending_signal_ = 0;  // A further signal ends this wait.
    const op::Finish action{ending.exit_code == 0 ? "Succeeded" : "Failed", ending.message};
    const Instant until = steady_now() + ending.patience;
    while (!held_->loss()) {
      const Revision before = unit().revision;
      std::vector<Operation> operations{held_->fenced(action)};
      // In one transaction, so that the unit is not admitted again between the two.
      if (phase_of(unit()) == Phase::Evicting && !unit().metadata().deletion_time) {
        operations = {held_->fenced(op::Release{}), held_->fenced(action)};
      }
      const auto receipt =
          transact(std::move(operations), std::max(until - steady_now(), brief_patience));
      if (!receipt || *receipt) return;
      if (receipt->error().code != Code::Conflict || steady_now() >= until) {
        warn("could not be finished, and will fail when its lease ends: " +
             to_string(receipt->error()));
        return;
      }
      await_news(before);  // A reservation has given it a new epoch.
    }
  }

  // Empty if a signal asks to end first.
  std::optional<Result<api::Receipt>> transact(std::vector<Operation> operations,
                                               Duration timeout) {
    const auto reply = std::make_shared<std::optional<Result<api::Receipt>>>();
    client_.send(
        api::Transact{{std::move(operations)}, true},
        [reply](Result<api::Receipt> receipt) { *reply = std::move(receipt); }, timeout);
    while (!*reply && ending_signal_ == 0) poll(Instant::max());
    return *reply;
  }

  // Every wait is made of these, so the lease is renewed and signals are served throughout.
  void poll(Instant latest) {
    latest = std::min(latest, steady_now() + longest_poll);
    if (!held_) {
      client_.poll({}, signals_.descriptor());
    } else if (!group_ || lapsed_) {
      held_->poll(latest, signals_.descriptor());
    } else {
      held_->poll(std::min(latest, group_->deadline()), signals_.descriptor());
      // Even if a renewal has just arrived: the guardian has not waited for it.
      lapsed_ = steady_now() >= group_->deadline();
      if (!lapsed_) group_->move_deadline(held_->safe_until());
    }
    while (const std::optional<int> signal = signals_.take()) on_signal(*signal);
    if (group_) group_->reap();
  }

  void on_signal(int signal) {
    if (asks_to_end(signal)) ending_signal_ = signal;
    if (group_) {
      if (signal != SIGCHLD) group_->signal(signal);
    } else if (signal == SIGTSTP) {
      raise(SIGSTOP);
    }
  }

  const Object& unit() const { return held_->unit(); }
  void warn(std::string_view what) const {
    report(fmt::format("sluice: {} {}", to_string(unit().key()), what));
  }
  void tell(std::string_view what) const {
    if (!plan_.quiet) warn(what);
  }
  Ending failure(int exit_code, const std::string& what,
                 Duration patience = finish_patience) const {
    warn(what);
    return {exit_code, "The unit " + what, patience};
  }

  client::Client client_;
  Signals signals_;
  const Plan& plan_;
  std::optional<HeldUnit> held_;
  std::optional<ProcessGroup> group_;
  bool lapsed_ = false;  // The group's deadline has passed.
  int ending_signal_ = 0;
};

}  // namespace

Result<int> run_as_unit(client::Client client, const Box<Definition>& unit, const Plan& plan) {
  Result<Signals> signals = Signals::block();
  SLUICE_TRY(signals);
  return Runner(std::move(client), *std::move(signals), plan).run(unit);
}

}  // namespace sluice::run
