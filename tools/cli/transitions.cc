#include <fmt/core.h>

#include <memory>

#include "engine/model/syntax.h"
#include "tools/cli/commands.h"
#include "tools/cli/names.h"
#include "tools/cli/requests.h"

namespace sluice::cli {
namespace {

// One action on each of the named objects, in one transaction.
struct Transition {
  Targets targets;
  Precondition only_if;
  WriteStyle style;
  Action action;
};

// A suspended unit keeps its quota, which its user must hear of, since only they can release it.
void report_awaited_releases(std::span<const api::OperationReceipt> results) {
  for (const api::OperationReceipt& result : results) {
    if (result.key.kind != Kind::Unit || !result.object) continue;
    const auto& status = result.object->status_as<UnitStatus>();
    if (!status.admission || phase_of(*result.object) == Phase::Finished) continue;
    const std::string unit = to_string(result.key);
    if (status.claim) {
      report(fmt::format("{} keeps its quota until {} releases it", unit, status.claim->holder));
    } else if (!result.object->spec_as<UnitSpec>().claim_policy) {
      report(
          fmt::format("{} keeps its quota until it is released; once it has stopped, run: "
                      "sluice release {} -n {}",
                      unit, result.key.name, result.key.ns));
    }
  }
}

void report_next_attempts(std::span<const api::OperationReceipt> results) {
  for (const api::OperationReceipt& result : results) {
    if (!result.object || phase_of(*result.object) == Phase::Finished) continue;
    const auto& status = result.object->status_as<UnitStatus>();
    report(fmt::format("{} has had {} of {} attempts, and is queued again at {}",
                       to_string(result.key), progress_of(status).failed_attempts,
                       result.object->spec_as<UnitSpec>().claim_policy->max_attempts,
                       format_timestamp(*status.requeue_state->requeue_at)));
  }
}

Result<> perform_transition(const Transition& transition, std::string_view verb,
                            const Invocation& invocation) {
  const Result<std::vector<Key>> keys = transition.targets.keys();
  SLUICE_TRY(keys);
  std::vector<Operation> operations;
  for (const Key& key : *keys) operations.emplace_back(key, transition.action, transition.only_if);
  const bool suspends = std::holds_alternative<op::Suspend>(transition.action);
  api::Transact request = transition.style.request(std::move(operations));
  const bool fails = std::holds_alternative<op::Fail>(transition.action);
  request.return_objects |= suspends || fails;
  const Result<api::Receipt> receipt = ask(invocation, std::move(request));
  SLUICE_TRY(receipt);
  transition.style.print_results(receipt->results, verb);
  if (fails) report_next_attempts(receipt->results);
  if (suspends) report_awaited_releases(receipt->results);
  return {};
}

Reader into_uid(std::optional<Uid>& uid) {
  return [&uid](std::string_view text) -> Result<> {
    uid = parse_uid(text);
    if (!uid) return usage_error(quote(text) + " must be a UUID, as metadata.uid has it");
    return {};
  };
}

// Gives a command the options and the run function that all of these share.
class TransitionBuilder {
 public:
  // For the command's own options to write into.
  template <class Op>
  Op& action() {
    return state_->action.emplace<Op>();
  }

  // `verb` says what has happened to an object that changed.
  Command complete(Command command, std::string_view verb) const {
    Transition& state = *state_;
    const std::vector<Option> shared{
        targets_option(state.targets),
        namespace_option(state.targets.ns),
        {"--revision", "N", "Only if the object is still at this revision",
         into(state.only_if.revision)},
        {"--uid", "UID", "Only if the object has this uid", into_uid(state.only_if.uid)},
        {"--epoch", "N", "Only if the unit still has the reservation or claim of this epoch",
         into(state.only_if.epoch)}};
    command.options = command.options + shared + write_options(state.style);
    command.uses_server = true;
    command.run = [kept = state_, verb](Invocation& invocation) {
      return perform_transition(*kept, verb, invocation);
    };
    return command;
  }

 private:
  std::shared_ptr<Transition> state_ = std::make_shared<Transition>();
};

Option message_option(Text& message) {
  return {"-m,--message", "TEXT", "Why, for people", into(message)};
}

Option force_option(bool& force) {
  return {"--force", "", "Also if it is claimed, without its epoch", into(force)};
}

// "PodsReady" or "PodsReady=False".
Reader into_condition(Condition& condition) {
  return [&condition](std::string_view text) -> Result<> {
    const Result<api::ConditionGoal> wanted = parse_condition(text);
    SLUICE_TRY(wanted);
    condition.type = wanted->type;
    condition.status = wanted->status;
    return {};
  };
}

Reader into_seconds(std::optional<std::int32_t>& seconds) {
  return [&seconds](std::string_view text) {
    Duration duration{};
    return into(duration)(text).map([&] { seconds = whole_seconds(duration); });
  };
}

}  // namespace

Command finish_command() {
  TransitionBuilder builder;
  auto& finish = builder.action<op::Finish>();
  return builder.complete(
      {.name = "finish",
       .summary = "Mark units finished, which frees their quota",
       .details = "A worker's unit that is finished by force is on record as Stopped.",
       .example = "sluice finish train\nsluice finish train --reason Failed -m 'out of memory'",
       .options = {{"--reason", "WORD", "Succeeded (default), Failed, or a word of your own",
                    into(finish.reason)},
                   message_option(finish.message),
                   {"--result", "TEXT", "Kept with the unit; `sluice result` prints it",
                    into(finish.result)},
                   {"--result-file", "FILE", "Take the result from this file, of up to 1 MiB",
                    into_file_content(finish.result)},
                   force_option(finish.force)}},
      "finished");
}

Command fail_command() {
  TransitionBuilder builder;
  auto& failure = builder.action<op::Fail>();
  return builder.complete(
      {.name = "fail",
       .summary = "End the attempts of running units as failed",
       .details = "A claimable unit is queued again after its backoff, until it has had its "
                  "--max-attempts. Any other finishes as Failed. The message is kept.",
       .example = "sluice fail clip-7 --epoch 42 -m 'the disk is full'",
       .options = {message_option(failure.message),
                   {"--final", "", "Make no further attempt", into(failure.final)},
                   force_option(failure.force)}},
      "failed");
}

Command evict_command() {
  TransitionBuilder builder;
  auto& evict = builder.action<op::Evict>();
  return builder.complete({.name = "evict",
                           .summary = "Ask the owners of reserved units to stop them",
                           .details = "An evicted unit keeps its quota until it is released.",
                           .example = "sluice evict train -m 'the node needs a reboot'",
                           .options = {message_option(evict.message)}},
                          "evicted");
}

Command release_command() {
  TransitionBuilder builder;
  auto& release = builder.action<op::Release>();
  return builder.complete(
      {.name = "release",
       .summary = "Give the quota of stopped units back, and let them wait again",
       .example = "sluice release train",
       .options = {force_option(release.force)}},
      "released");
}

Command suspend_command() {
  TransitionBuilder builder;
  auto& suspend = builder.action<op::Suspend>();
  return builder.complete(
      {.name = "suspend",
       .summary = "Deactivate units, or hold queues",
       .details =
           "A suspended unit is evicted, keeps its quota until it is released, and is not queued "
           "until it is resumed. A held queue takes new units, admits none, and hands none to "
           "workers.",
       .example = "sluice suspend train --release\nsluice suspend clusterqueue gpus --drain",
       .options = {{"--release", "", "Also release a unit, since nothing runs it",
                    into(suspend.release)},
                   {"--drain", "", "Also evict a queue's admitted units", into(suspend.drain)}}},
      "suspended");
}

Command resume_command() {
  TransitionBuilder builder;
  builder.action<op::Resume>();
  return builder.complete({.name = "resume",
                           .summary = "Undo suspend",
                           .example = "sluice resume train\nsluice resume clusterqueue gpus"},
                          "resumed");
}

Command delete_command() {
  TransitionBuilder builder;
  builder.action<op::Delete>();
  return builder.complete(
      {.name = "delete",
       .summary = "Delete units or other objects",
       .details =
           "An object that has finalizers or is in use is marked, and goes when they allow it.",
       .example = "sluice delete train\nsluice delete queue/gpus clusterqueue/gpus"},
      "marked for deletion");
}

Command condition_command() {
  TransitionBuilder builder;
  Condition& condition = builder.action<op::SetCondition>().condition;
  condition.reason = "SetByUser";
  return builder.complete(
      {.name = "condition",
       .summary = "Set a condition on units, queues or admission checks",
       .example = "sluice condition train --set PodsReady=True --reason Started\n"
                  "sluice condition admissioncheck budget --set Active",
       .options = {{"--set", "TYPE[=STATUS]", "The status is True (default), False or Unknown",
                    into_condition(condition), Use::Required},
                   {"--reason", "WORD", "Why, for programs (default: SetByUser)",
                    into(condition.reason)},
                   message_option(condition.message)}},
      "updated");
}

Command reserve_command() {
  TransitionBuilder builder;
  Admission& admission = builder.action<op::Reserve>().admission;
  return builder.complete(
      {.name = "reserve",
       .summary = "Reserve quota for pending units of an external-admission queue",
       .details = "All of the units get the first flavors that fit, or none gets any.",
       .example = "sluice reserve train",
       .options = {{"--cluster-queue", "NAME", "Default: the one behind the unit's local queue",
                    into(admission.cluster_queue)}}},
      "reserved");
}

Command check_command() {
  TransitionBuilder builder;
  CheckState& check = builder.action<op::SetCheck>().state;
  return builder.complete(
      {.name = "check",
       .summary = "Give an admission check's verdict on units",
       .details =
           "A reserved unit is admitted when all of its checks are Ready. Retry evicts it, and "
           "Rejected deactivates it.",
       .example = "sluice check train --check budget --state Ready\n"
                  "sluice check train --check budget --state Retry --requeue-after 5m",
       .options = {{"--check", "NAME", "The admission check", into(check.name), Use::Required},
                   {"--state", "STATE", "Pending, Ready, Retry or Rejected",
                    into_choice(check.state, verdict_words()), Use::Required},
                   {"--requeue-after", "DURATION",
                    "With Retry: how long the unit stays out of its queue",
                    into_seconds(check.requeue_after_seconds)},
                   message_option(check.message)}},
      "updated");
}

Command reclaim_command() {
  TransitionBuilder builder;
  ReclaimablePods& pods = builder.action<op::SetReclaimable>().pods;
  pods.name = PodSet().name;
  return builder.complete(
      {.name = "reclaim",
       .summary = "Free the quota of a unit's pods that are done",
       .example = "sluice reclaim train --count 2",
       .options = {{"--count", "N", "How many pods are done in all; it can only grow",
                    into(pods.count, 0), Use::Required},
                   {"--pod-set", "NAME", "Default: main", into(pods.name)}}},
      "updated");
}

}  // namespace sluice::cli
