#include <memory>

#include "engine/books/unit_state.h"
#include "tools/cli/changes/transition.h"
#include "tools/cli/commands.h"

namespace sluice::cli {
namespace {

// Makes the rule for a selection of that kind, but for its verb and its action.
using RuleMaker = Result<BulkRule> (*)(const Action& action, Kind kind);

Result<BulkRule> eviction_rule(const Action& /*action*/, Kind kind) {
  if (kind != Kind::Unit) return usage_error("only a unit can be evicted");
  return BulkRule{
      .applies_to = [](const Object& unit) { return is_reserved(unit) && !is_evicted(unit); },
      .skipped_as = "without quota, or already evicted",
      .rank_of = oldest_first};
}

// For suspend and resume. A queue that is already so is left unchanged by the server.
Result<BulkRule> suspension_rule(const Action& action, Kind kind) {
  if (kind != Kind::Unit && kind != Kind::LocalQueue && kind != Kind::ClusterQueue) {
    return usage_error("only units and queues can be suspended and resumed");
  }
  const auto* suspend = std::get_if<op::Suspend>(&action);
  const auto applies_to = [suspends = suspend != nullptr,
                           releases =
                               suspend != nullptr && suspend->release](const Object& object) {
    if (object.kind() != Kind::Unit) return true;
    return !is_finished(object) &&
           (spec_of(object).active == suspends || (releases && is_reserved(object)));
  };
  if (suspend == nullptr) {
    return BulkRule{
        .applies_to = applies_to, .skipped_as = "not suspended", .rank_of = first_in_line_first};
  }
  return BulkRule{.applies_to = applies_to,
                  .skipped_as = "finished, or already suspended",
                  .rank_of = waiting_and_youngest_first};
}

Result<> perform_on_named(const Transition& transition, std::string_view verb,
                          const Invocation& invocation) {
  const Result<std::vector<Key>> keys = transition.choice.keys();
  SLUICE_TRY(keys);
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  SLUICE_TRY(transition.perform_on(*client, *keys, verb));
  return {};
}

Result<> perform_on_selected(const Transition& transition, std::string_view verb,
                             RuleMaker make_rule, const Invocation& invocation) {
  const Result<Filter> filter = transition.choice.filter(invocation);
  SLUICE_TRY(filter);
  Result<BulkRule> rule = make_rule(transition.action, *filter->kind);
  SLUICE_TRY(rule);
  rule->verb = verb;
  rule->action_on = [&](const Object&) { return transition.action; };
  Result<client::Client> client = connect(invocation);
  SLUICE_TRY(client);
  Result<Chosen> chosen = choose_objects(*client, *filter, *rule);
  SLUICE_TRY(chosen);
  const auto* suspend = std::get_if<op::Suspend>(&transition.action);
  const bool keeps_quota = suspend != nullptr && !suspend->release &&
                           chosen->phases[Phase::Pending] < chosen->steps.size() &&
                           filter->kind == Kind::Unit;
  return change_chosen(*client, *std::move(chosen), *rule, transition.style, [&](Revisions) {
    if (keeps_quota) report("those that have quota keep it until they are released");
  });
}

// Gives a command the options and the run function that all of these share.
class TransitionBuilder {
 public:
  // For the command's own options to write into.
  template <class Op>
  Op& action() {
    return state_->action.emplace<Op>();
  }

  // `verb` says what has happened to an object that changed. With a rule it takes a selection.
  Command complete(Command command, std::string_view verb, RuleMaker make_rule = nullptr) const {
    command.options = command.options + transition_options(*state_, make_rule != nullptr);
    command.uses_server = true;
    command.run = [kept = state_, verb, make_rule](Invocation& invocation) -> Result<> {
      SLUICE_TRY(kept->check(invocation));
      return kept->choice.selects() ? perform_on_selected(*kept, verb, make_rule, invocation)
                                    : perform_on_named(*kept, verb, invocation);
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
  return builder.complete(
      {.name = "evict",
       .summary = "Ask the owners of reserved units to stop them",
       .details = "An evicted unit keeps its quota until it is released.",
       .example = "sluice evict train -m 'the node needs a reboot'\nsluice evict --queue gpus",
       .options = {message_option(evict.message)}},
      "evicted", eviction_rule);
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
       .example = "sluice suspend train --release\nsluice suspend clusterqueue gpus --drain\n"
                  "sluice suspend -l sweep=7",
       .options = {{"--release", "", "Also release a unit, since nothing runs it",
                    into(suspend.release)},
                   {"--drain", "", "Also evict a queue's admitted units", into(suspend.drain)}}},
      "suspended", suspension_rule);
}

Command resume_command() {
  TransitionBuilder builder;
  builder.action<op::Resume>();
  return builder.complete({.name = "resume",
                           .summary = "Undo suspend",
                           .example = "sluice resume train\nsluice resume clusterqueue gpus\n"
                                      "sluice resume --all"},
                          "resumed", suspension_rule);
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
