#include "tools/run/runner.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "tools/cli/columns.h"
#include "tools/cli/requests.h"
#include "tools/run/shell_job.h"
#include "tools/run/supervisor.h"

namespace sluice::run {
namespace {

using std::chrono::seconds;

// How long the user waits for a server that is away. After that, the lease's end fails the unit.
constexpr Duration finish_timeout = seconds(60);
constexpr Duration brief_timeout = seconds(2);
// That would be untrue of a command that has succeeded, so its finish goes on in the background.
constexpr Duration background_timeout = std::chrono::hours(24);

// How `sluice run` ends.
struct Ending {
  int exit_code = 0;
  std::string message;  // For the Finished condition.
  Duration timeout = finish_timeout;
  std::optional<std::int32_t> command_code;  // If it has ended by itself.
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

class Runner final : private Supervisor {
 public:
  Runner(client::Client connected, const Signals& signals, Selector selector, ShellJob& job,
         const Plan& plan)
      : Supervisor(std::move(connected), signals, std::move(selector), plan.lease),
        job_(job),
        plan_(plan) {}

  Result<int> run(const Box<Definition>& definition) {
    SLUICE_TRY(submit(definition));
    if (!held()) return 128 + ending_signal_;
    std::optional<Ending> ending;
    while (!ending) {
      ending = await_admission();
      if (!ending) ending = run_once();
    }
    if (!abandoned_ || ending->exit_code == 0) conclude(*ending);
    return ending->exit_code;
  }

 private:
  // Holds no unit if a signal comes first; the lease then ends the unit, if there is one.
  Result<> submit(const Box<Definition>& definition) {
    const Instant sent = steady_now();
    const Claim claim{fmt::format("{} (sluice run)", cli::own_name()), plan_.lease, true};
    const Operation create(definition->key, op::Create{definition, true, claim});
    const std::optional<Result<api::Receipt>> receipt =
        transact({create}, client().options().timeout);
    if (!receipt) return {};
    SLUICE_TRY(*receipt);
    held().emplace(client(), (*receipt)->results.front(), plan_.lease, sent);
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
      if (held()->loss()) return failure(1, "was lost while it waited: " + *held()->loss());
      if (!can_wait_again(unit())) return failure(1, "cannot run: it is " + cli::standing(unit()));
      const Phase phase = phase_of(unit());
      if (phase == Phase::Admitted && !job_.is_stopped() && has_time_to_start())
        return std::nullopt;
      if (phase == Phase::Evicting) {
        release();
        continue;
      }
      // The receipt's version is from before admission ran.
      if (held()->is_followed() && phase != Phase::Admitted) {
        const std::string standing = cli::standing(unit());
        if (std::exchange(shown, standing) != standing) {
          if (!plan_.quiet) tell("is " + plain_standing());
          continue;  // The unit may have changed meanwhile.
        }
        if (steady_now() >= give_up) {
          return failure(1,
                         fmt::format("was not admitted within {}", format_duration(*plan_.timeout)),
                         brief_timeout);
        }
      }
      poll(held()->is_followed() && phase != Phase::Admitted ? give_up : Instant::max());
    }
  }

  // In the words of `explain`, if those come soon and while they still apply.
  std::string plain_standing() {
    const Phase phase = phase_of(unit());
    const std::string stored = cli::standing(unit());
    const auto reply = std::make_shared<std::optional<Result<Explanation>>>();
    client().send(api::Explain{unit().key()},
                  [reply](Result<Explanation> told) { *reply = std::move(told); });
    const Instant until = steady_now() + brief_timeout;
    while (!*reply && ending_signal_ == 0 && phase_of(unit()) == phase && steady_now() < until) {
      poll(until);
    }
    return *reply && **reply && (**reply)->phase == phase ? cli::standing(***reply) : stored;
  }

  // Empty if the unit is to wait again.
  std::optional<Ending> run_once() {
    const Revision epoch = unit().status_as<UnitStatus>().epoch;
    tell("is admitted");
    const Result<CommandEnd> end = run_command({.command = plan_.command, .grace = plan_.grace});
    if (!end) return failure(1, "cannot run: " + end.error().message);
    job_.take_terminal_back();
    if (end->completed) {
      return Ending{end->exit_code, fmt::format("The command exited with code {}", end->exit_code),
                    finish_timeout, end->exit_code};
    }
    if (held()->loss())
      return failure(exit_interrupted, "was lost, so the command was killed: " + *held()->loss());
    if (plan_.requeue && is_evicted(epoch) && ending_signal_ == 0 && can_wait_again(unit())) {
      return std::nullopt;
    }
    return Ending{exit_interrupted, "The command was stopped: the unit " + end->trouble,
                  held()->lease().is_running_out() ? brief_timeout : finish_timeout};
  }

  // Returns when the watch has shown the release, or the reason why it was refused.
  void release() {
    const Revision before = unit().revision;
    transact({held()->fenced(op::Release{})}, client().options().timeout);
    await_update(before);
  }

  void await_update(Revision known) {
    const Instant until = steady_now() + brief_timeout;
    while (unit().revision == known && !held()->loss() && steady_now() < until) poll(until);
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
    const op::Finish action{.reason = ending.exit_code == 0 ? "Succeeded" : "Failed",
                            .message = ending.message,
                            .exit_code = ending.command_code};
    const Instant until = steady_now() + timeout;
    while (!held()->loss()) {
      const Revision before = unit().revision;
      std::vector<Operation> operations{held()->fenced(action)};
      // In one transaction, so that the unit is not admitted again between the two.
      if (phase_of(unit()) == Phase::Evicting && !unit().metadata().deletion_time) {
        operations = {held()->fenced(op::Release{}), held()->fenced(action)};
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

  bool is_told_to_end() const override { return ending_signal_ != 0; }
  bool is_abandoned() const override { return abandoned_; }

  void after_poll() override {
    if (job_.has_died() && !std::exchange(abandoned_, true)) ending_signal_ = SIGKILL;
    if (tree()) job_.follow_stop(*tree());
  }

  void on_signal(int signal) override {
    if (asks_to_end(signal)) ending_signal_ = signal;
    if (signal == SIGCONT) job_.note_continued();
    if (signal == SIGTSTP && (!tree() || tree()->exit_code())) {
      job_.stop();
    } else if (tree() && signal != SIGCHLD) {
      tree()->signal(signal);
    }
  }

  void tell(std::string_view what) {
    if (!plan_.quiet) warn(what);
  }
  Ending failure(int exit_code, const std::string& what, Duration timeout = finish_timeout) {
    warn(what);
    return {exit_code, "The unit " + what, timeout};
  }

  ShellJob& job_;
  const Plan& plan_;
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
    SLUICE_TRY(inputs->add(signals->descriptor()));
    return Runner(std::move(client), *signals, *std::move(inputs), job, plan).run(unit);
  };
  return ShellJob::split(*signals, work, [&] { const client::Client closed = std::move(client); });
}

}  // namespace sluice::run
