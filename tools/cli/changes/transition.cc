#include "tools/cli/changes/transition.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"

namespace sluice::cli {
namespace {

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

Reader into_uid(std::optional<Uid>& uid) {
  return [&uid](std::string_view text) -> Result<> {
    uid = parse_uid(text);
    if (!uid) return usage_error(quote(text) + " must be a UUID, as metadata.uid has it");
    return {};
  };
}

}  // namespace

Result<> Transition::check(const Invocation& invocation) const {
  if (choice.selects() && (only_if.revision || only_if.uid || only_if.epoch)) {
    return usage_error("--revision, --uid and --epoch go with a name, not with a selection");
  }
  return choice.check(invocation);
}

Result<api::Receipt> Transition::perform_on(client::Client& client, const std::vector<Key>& keys,
                                            std::string_view verb) const {
  std::vector<Operation> operations;
  operations.reserve(keys.size());
  for (const Key& key : keys) operations.emplace_back(key, action, only_if);
  const bool suspends = std::holds_alternative<op::Suspend>(action);
  const bool fails = std::holds_alternative<op::Fail>(action);
  api::Transact request = style.request(std::move(operations));
  request.return_objects |= suspends || fails;
  Result<api::Receipt> receipt = client.call(std::move(request));
  SLUICE_TRY(receipt);
  style.print_results(receipt->results, verb);
  if (fails) report_next_attempts(receipt->results);
  if (suspends) report_awaited_releases(receipt->results);
  return receipt;
}

std::vector<Option> transition_options(Transition& transition, bool selects) {
  Choice& choice = transition.choice;
  const std::vector<Option> subjects =
      selects ? choice_options(choice)
              : std::vector{targets_option(choice.words), namespace_option(choice.selection.ns)};
  const std::vector<Option> conditions{
      {"--revision", "N", "Only if the object is still at this revision",
       into(transition.only_if.revision)},
      {"--uid", "UID", "Only if the object has this uid", into_uid(transition.only_if.uid)},
      {"--epoch", "N", "Only if the unit still has the reservation or claim of this epoch",
       into(transition.only_if.epoch)}};
  return subjects + conditions + write_options(transition.style);
}

}  // namespace sluice::cli
