#include "tools/run/work_slot.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <memory>

#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "tools/cli/requests.h"
#include "tools/run/command_files.h"
#include "tools/run/command_streams.h"
#include "tools/run/supervisor.h"

namespace sluice::run {
namespace {

constexpr Duration pause_before_next_try = std::chrono::milliseconds(250);
// A report is worth waiting for, since without it the work is done again.
constexpr Duration report_timeout = std::chrono::hours(24);
constexpr Duration last_report_timeout = std::chrono::seconds(2);

bool may_pass(const Error& error) {
  return error.code == Code::Unavailable || error.code == Code::OutcomeUnknown ||
         error.code == Code::Timeout;
}

class Slot final : private Supervisor {
 public:
  Slot(client::Client connected, const Signals& signals, Selector selector, pid_t parent,
       const WorkPlan& plan)
      : Supervisor(std::move(connected), signals, std::move(selector), plan.lease),
        parent_(parent),
        plan_(plan),
        terms_{fmt::format("{} (sluice work {})", cli::own_name(), parent), plan.lease} {}

  Result<> run() {
    for (after_poll(); !draining_;) {
      const Instant sent = steady_now();
      const Result<api::Receipt> receipt = claim();
      // Its parent tries again, if the unit is still there to be claimed.
      if (!receipt && is_for_one_unit()) {
        const Code code = receipt.error().code;
        if (code == Code::NotFound || code == Code::Conflict || may_pass(receipt.error()))
          return {};
      }
      if (!receipt && !may_pass(receipt.error())) SLUICE_TRY(receipt);
      if (!receipt) {
        if (!draining_) pause();
        continue;
      }
      held().emplace(client(), receipt->results.front(), plan_.lease, sent);
      const Result<Action> verdict = work();
      report(verdict.value_or(op::Release{}));
      held().reset();
      SLUICE_TRY(verdict);
      if (is_for_one_unit()) break;
    }
    return {};
  }

 private:
  bool is_for_one_unit() const { return plan_.source.kind == Kind::Unit; }

  Result<api::Receipt> claim() {
    const auto reply = std::make_shared<std::optional<Result<api::Receipt>>>();
    const client::CallId call =
        client().send(api::ClaimNext{plan_.source, terms_,
                                     is_for_one_unit() ? std::optional(Duration()) : std::nullopt},
                      [reply](Result<api::Receipt> receipt) { *reply = std::move(receipt); });
    while (!*reply && !draining_) poll(Instant::max());
    // The answer may have a unit all the same.
    if (!*reply) client().cancel(call);
    const Instant give_up = steady_now() + last_report_timeout;
    while (!*reply && steady_now() < give_up) poll(give_up);
    return reply->value_or(fail(Code::Timeout, "the claim was cancelled"));
  }

  // What to tell the server.
  Result<Action> work() {
    const Revision epoch = unit().status_as<UnitStatus>().epoch;
    // The claim may have been granted long after it was asked for, or long before it was heard of.
    while (!has_time_to_start() && !is_evicted(epoch) && !draining_) poll(Instant::max());
    if (is_evicted(epoch) || draining_) return op::Release{};
    return is_for_one_unit() ? run_detached() : run_on_payload();
  }

  Label attempt_variable() const {
    const std::int64_t failed = progress_of(unit().status_as<UnitStatus>()).failed_attempts;
    return {"SLUICE_ATTEMPT", std::to_string(failed + 1)};
  }

  static op::Fail failure_by_exit(int code, bool is_final) {
    return {.message = fmt::format("The command exited with code {}", code),
            .final = is_final,
            .exit_code = code};
  }

  Result<Action> run_detached() {
    const Result<CommandFiles> files = CommandFiles::open();
    SLUICE_TRY(files);
    // Another unit may have taken the name.
    if (!files->has_command_of(unit())) return op::Release{};
    const Result<DetachedCommand> command = files->command_of(unit());
    if (!command) return op::Fail{printable(command.error().message), /*final=*/true};
    const Result<Descriptor> log = files->open_log(unit());
    if (!log) return op::Fail{printable(log.error().message)};
    const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
    Launch launch{command->words, {attempt_variable()}, command->grace,       nothing.number(),
                  log->number(),  log->number(),        command->surroundings};
    if (command->is_array) {
      set_label(launch.environment, "SLUICE_ARRAY_INDEX",
                command->index_of(unit().key()).value_or(""));
    }
    if (!plan_.quiet) warn("starts");
    const Result<CommandEnd> end = run_command(std::move(launch));
    SLUICE_TRY(end);
    // At a shutdown, the command's signal may come before ours.
    if (!end->completed || (stopping_ && end->exit_code != 0)) return op::Release{};
    if (end->exit_code != 0) return failure_by_exit(end->exit_code, !command->repeats_failures);
    return op::Finish{.exit_code = 0};
  }

  Result<Action> run_on_payload() {
    Result<CommandStreams> opened =
        CommandStreams::open(unit().spec_as<UnitSpec>().payload, limits::result_bytes_max);
    SLUICE_TRY(opened);
    SLUICE_TRY(inputs().add(opened->descriptor()));
    streams_ = &*opened;
    const Result<CommandEnd> end = run_command(
        {plan_.command, {attempt_variable()}, plan_.grace, opened->input(), opened->output()});
    streams_ = nullptr;
    SLUICE_TRY(end);
    while (opened->collect()) {
    }
    if (!end->completed) return op::Release{};
    if (end->exit_code != 0) return failure_by_exit(end->exit_code, /*is_final=*/false);
    if (opened->has_overflowed()) {
      return op::Fail{
          fmt::format("The command wrote more to stdout than a result's limit of {} bytes",
                      limits::result_bytes_max),
          /*final=*/true};
    }
    return op::Finish{.result = opened->collected(), .exit_code = 0};
  }

  void report(const Action& verdict) {
    if (held()->loss()) return warn("was lost: " + *held()->loss());
    const Operation operation = held()->fenced(verdict);
    const Result<api::Receipt> receipt = send_report(operation);
    if (!receipt) return warn("could not be reported on: " + to_string(receipt.error()));
    if (const auto* failure = std::get_if<op::Fail>(&verdict)) {
      warn("failed an attempt: " + failure->message.str());
    } else if (!plan_.quiet) {
      warn(std::holds_alternative<op::Finish>(verdict) ? "succeeded" : "was given back");
    }
  }

  // The epoch makes it safe to send again.
  Result<api::Receipt> send_report(const Operation& operation) {
    while (const auto receipt = stopping_ ? std::nullopt : transact({operation}, report_timeout)) {
      if (*receipt || !may_pass(receipt->error())) return *receipt;
      pause();
    }
    return client().call(api::Transact{{{operation}}}, last_report_timeout);
  }

  void pause() {
    const Instant until = steady_now() + pause_before_next_try;
    while (steady_now() < until) poll(until);
  }

  void on_signal(int signal) override {
    if (signal == drain_signal || signal == stop_signal) draining_ = true;
    if (signal != stop_signal) return;
    stopping_ = true;
    if (tree()) tree()->terminate();
  }

  void after_poll() override {
    if (is_abandoned()) draining_ = stopping_ = true;
    if (streams_ != nullptr) streams_->collect();
  }

  bool is_told_to_end() const override { return stopping_; }
  bool is_abandoned() const override { return getppid() != parent_; }

  pid_t parent_;
  const WorkPlan& plan_;
  op::Claim terms_;
  CommandStreams* streams_ = nullptr;  // While a command runs.
  bool draining_ = false;
  bool stopping_ = false;
};

}  // namespace

Result<> work_in_slot(client::Client client, const Signals& signals, pid_t parent,
                      const WorkPlan& plan) {
  Result<Selector> inputs = Selector::create();
  SLUICE_TRY(inputs);
  SLUICE_TRY(inputs->add(signals.descriptor()));
  return Slot(std::move(client), signals, *std::move(inputs), parent, plan).run();
}

Result<pid_t> fork_slot() {
  const pid_t slot = fork();
  if (slot < 0) return system_failure("start a process");
  // In both processes, since either may run first. The keyboard's signals then miss the slot.
  setpgid(slot, slot);
  if (slot == 0) {
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    rename_process("work-slot");
  }
  return slot;
}

}  // namespace sluice::run
