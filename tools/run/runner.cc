#include "tools/run/runner.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "tools/cli/columns.h"
#include "tools/cli/requests.h"
#include "tools/run/held_unit.h"
#include "tools/run/notices.h"
#include "tools/run/shell_job.h"

namespace sluice::run {
namespace {

using std::chrono::seconds;

// How long the user waits for a server that is away. After that, the lease's end fails the unit.
constexpr Duration finish_timeout = seconds(60);
constexpr Duration brief_timeout = seconds(2);
// That would be untrue of a command that has succeeded, so its finish goes on in the background.
constexpr Duration background_timeout = std::chrono::hours(24);
constexpr Duration longest_poll = std::chrono::hours(1);

// How `sluice run` ends.
struct Ending {
  int exit_code = 0;
  std::string message;  // For the Finished condition.
  Duration timeout = finish_timeout;
};

// Only a change to the unit lets it run again.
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
  Runner(client::Client client, const Signals& signals, Selector inputs, ShellJob& job,
         const Plan& plan)
      : client_(std::move(client)),
        signals_(signals),
        inputs_(std::move(inputs)),
        job_(job),
        plan_(plan) {}

  Result<int> run(const Box<Definition>& definition) {
    SLUICE_TRY(inputs_.add(signals_.descriptor()));
    SLUICE_TRY(submit(definition));
    if (!held_) return 128 + ending_signal_;
    std::optional<Ending> ending;
    while (!ending) {
      ending = await_admission();
      if (!ending) ending = run_command();
    }
    if (!abandoned_ || ending->exit_code == 0) conclude(*ending);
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
                      brief_timeout};
      }
      if (held_->loss()) return failure(1, "was lost while it waited: " + *held_->loss());
      if (!can_wait_again(unit())) return failure(1, "cannot run: it is " + cli::standing(unit()));
      const Phase phase = phase_of(unit());
      if (phase == Phase::Admitted && !job_.is_stopped() && held_->lease().left() > plan_.lease / 2)
        return std::nullopt;
      if (phase == Phase::Evicting) {
        release();
        continue;
      }
      // The receipt's version is from before admission ran.
      if (held_->is_followed() && phase != Phase::Admitted) {
        const std::string standing = cli::standing(unit());
        if (std::exchange(shown, standing) != standing) tell("is " + standing);
        if (steady_now() >= give_up) {
          return failure(1,
                         fmt::format("was not admitted within {}", format_duration(*plan_.timeout)),
                         brief_timeout);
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
    ProcessTree& tree = tree_.emplace();
    const Result<> started =
        tree.start({plan_.command, environment, plan_.grace}, signals_, kill_time()).and_then([&] {
          return inputs_.add(tree.descriptor());
        });
    if (!started) {
      tree_.reset();
      return failure(1, "cannot run: " + started.error().message);
    }
    const std::string trouble = supervise(tree, epoch);
    job_.take_terminal_back();
    const int code = *tree.exit_code();
    const bool completed = !tree.was_interrupted();
    tree_.reset();

    if (completed) return Ending{code, fmt::format("The command exited with code {}", code)};
    if (held_->loss())
      return failure(exit_interrupted, "was lost, so the command was killed: " + *held_->loss());
    if (plan_.requeue && is_evicted(epoch) && ending_signal_ == 0 && can_wait_again(unit())) {
      return std::nullopt;
    }
    return Ending{exit_interrupted, "The command was stopped: the unit " + trouble,
                  held_->lease().is_running_out() ? brief_timeout : finish_timeout};
  }

  // Returns when no process is left, with what made it stop them, if anything did.
  std::string supervise(ProcessTree& tree, Revision epoch) {
    std::string trouble;
    bool killed = false;
    while (!tree.is_gone()) {
      poll(Instant::max());
      // The grace period lasts only while the quota is still ours.
      if ((!is_charged(epoch) || abandoned_) && !std::exchange(killed, true)) tree.kill();

      const bool evicted = is_evicted(epoch);
      const bool lapsing = held_->lease().is_running_out() || tree.has_expired();
      if (!trouble.empty() || !(evicted || lapsing)) continue;
      tree.terminate();
      const std::string standing = cli::standing(unit());
      trouble = evicted ? "was " + standing : "could not renew its lease in time";
      if (held_->loss() || (tree.exit_code() && !tree.was_interrupted())) continue;
      warn((evicted ? "is " + standing : trouble) + "; stopping the command");
    }
    return trouble;
  }

  bool is_charged(Revision epoch) const {
    const UnitStatus& status = unit().status_as<UnitStatus>();
    return !held_->loss() && status.admission && status.epoch == epoch;
  }
  bool is_evicted(Revision epoch) const {
    return !is_charged(epoch) || phase_of(unit()) != Phase::Admitted;
  }

  // A little before the lease ends, since processes take a moment to die.
  Instant kill_time() const { return held_->lease().safe_until() - plan_.lease / 40; }

  // Returns when the watch has shown the release, or the reason why it was refused.
  void release() {
    const Revision before = unit().revision;
    transact({held_->fenced(op::Release{})}, client_.options().timeout);
    await_update(before);
  }

  void await_update(Revision known) {
    const Instant until = steady_now() + brief_timeout;
    while (unit().revision == known && !held_->loss() && steady_now() < until) poll(until);
  }

  void conclude(const Ending& ending) {
    const Result<> finished = finish(ending, ending.timeout);
    if (finished) return;
    const Code code = finished.error().code;
    if (ending.exit_code != 0 || (code != Code::OutcomeUnknown && code != Code::Unavailable)) {
      return warn("could not be finished, and will fail when its lease ends: " +
                  to_string(finished.error()));
    }
    warn("will be finished in the background when the server is back: " +
         to_string(finished.error()));
    if (fork() != 0) return;
    setsid();
    close_inherited_files();
    abandoned_ = true;
    std::ignore = finish(ending, background_timeout);
  }

  Result<> finish(const Ending& ending, Duration timeout) {
    ending_signal_ = 0;  // A further signal ends this wait.
    const op::Finish action{ending.exit_code == 0 ? "Succeeded" : "Failed", ending.message};
    const Instant until = steady_now() + timeout;
    while (!held_->loss()) {
      const Revision before = unit().revision;
      std::vector<Operation> operations{held_->fenced(action)};
      // In one transaction, so that the unit is not admitted again between the two.
      if (phase_of(unit()) == Phase::Evicting && !unit().metadata().deletion_time) {
        operations = {held_->fenced(op::Release{}), held_->fenced(action)};
      }
      const auto receipt =
          transact(std::move(operations), std::max(until - steady_now(), brief_timeout));
      if (!receipt) return fail(Code::OutcomeUnknown, "a signal ended the wait for the server");
      if (*receipt) return {};
      if (receipt->error().code != Code::Conflict || steady_now() >= until) {
        return tl::unexpected(receipt->error());
      }
      await_update(before);  // A reservation has given it a new epoch.
    }
    return {};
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
    if (tree_) latest = std::min(latest, tree_->next_update());
    notices_.write_what_fits();
    const int input = tree_ ? inputs_.descriptor() : signals_.descriptor();
    held_ ? held_->poll(latest, input) : client_.poll({}, input);

    while (const std::optional<Signal> signal = signals_.take()) on_signal(signal->number);
    if (job_.has_died() && !std::exchange(abandoned_, true)) ending_signal_ = SIGKILL;
    if (!tree_) return;
    tree_->move_deadline(kill_time());
    tree_->update();
    job_.follow_stop(*tree_);
  }

  void on_signal(int signal) {
    if (asks_to_end(signal)) ending_signal_ = signal;
    if (signal == SIGCONT) job_.note_continued();
    if (signal == SIGTSTP && (!tree_ || tree_->exit_code())) {
      job_.stop();
    } else if (tree_ && signal != SIGCHLD) {
      tree_->signal(signal);
    }
  }

  const Object& unit() const { return held_->unit(); }
  void warn(std::string_view what) {
    notices_.add(fmt::format("sluice: {} {}", to_string(unit().key()), what));
  }
  void tell(std::string_view what) {
    if (!plan_.quiet) warn(what);
  }
  Ending failure(int exit_code, const std::string& what, Duration timeout = finish_timeout) {
    warn(what);
    return {exit_code, "The unit " + what, timeout};
  }

  Notices notices_;
  client::Client client_;
  const Signals& signals_;
  Selector inputs_;  // The signals, and the process tree's reports.
  ShellJob& job_;
  const Plan& plan_;
  std::optional<HeldUnit> held_;
  std::optional<ProcessTree> tree_;
  bool abandoned_ = false;  // The job has died, so nobody waits for this process.
  int ending_signal_ = 0;
};

}  // namespace

Result<int> run_as_unit(client::Client client, const Box<Definition>& unit, const Plan& plan) {
  Result<Signals> signals = Signals::block();
  SLUICE_TRY(signals);
  const auto work = [&](ShellJob& job) -> Result<int> {
    Result<Selector> inputs = Selector::create();
    SLUICE_TRY(inputs);
    return Runner(std::move(client), *signals, *std::move(inputs), job, plan).run(unit);
  };
  return ShellJob::split(*signals, work, [&] { const client::Client closed = std::move(client); });
}

}  // namespace sluice::run
