// Retries take effect once: however often a write was sent, the journal has it once if the client
// heard that it changed something, at most once if the client never heard, and otherwise not at
// all. A client's transactions keep their order, and none with an earlier epoch gets through.

#include <fmt/core.h>

#include <algorithm>

#include "tests/simulation/checkers/checkers.h"

namespace sluice::test {
namespace {

bool heard_of_a_change(const Request& request, const Transaction& transaction) {
  const Reply* reply = request.success();
  return reply != nullptr && !transaction.dry_run &&
         std::ranges::any_of(reply->effects, [](Effect each) { return each != Effect::Unchanged; });
}

// Only the first operation meets a state that lies between two transactions.
bool passes_a_fence(const Transaction& transaction, const Timeline& timeline, Revision before) {
  const Operation& first = transaction.operations.front();
  if (!first.precondition.epoch) return false;
  const ObjectPtr unit = timeline.find(first.key, before);
  return !unit || unit->status_as<UnitStatus>().epoch != *first.precondition.epoch;
}

}  // namespace

Breach check_retries(const History& history, const Timeline& timeline) {
  std::map<std::pair<Uid, std::uint64_t>, Revision> applied_after;
  for (const auto& [time, origin, changes] : history.journal) {
    const Revision before{number(changes.front().revision()) - 1};
    if (origin.client == Uid{} ||
        applied_after.try_emplace({origin.client, origin.sequence}, before).second) {
      continue;
    }
    return fmt::format("request {} of client {} took effect again after revision {}",
                       origin.sequence, origin.client.low, number(before));
  }

  std::map<Uid, Revision> last_of_client;
  for (const Request& request : history.requests) {
    const std::optional<Transaction> transaction = request.transaction();
    if (!transaction) continue;
    const auto applied = applied_after.extract({request.client, request.sequence});
    if (request.answer && heard_of_a_change(request, *transaction) == applied.empty()) {
      return request.name() + (applied ? " took effect, and its client heard that it did not"
                                       : " took no effect, and its client heard that it did");
    }
    // A claim takes effect when a unit turns up.
    if (!applied || std::holds_alternative<api::ClaimNext>(request.asked)) continue;
    if (std::exchange(last_of_client[request.client], applied.mapped()) > applied.mapped()) {
      return request.name() + " has overtaken an earlier one";
    }
    if (passes_a_fence(*transaction, timeline, applied.mapped())) {
      return request.name() + " took effect with an epoch that had ended";
    }
  }
  if (applied_after.empty()) return {};
  return fmt::format("nobody sent the transaction after revision {}",
                     number(applied_after.begin()->second));
}

}  // namespace sluice::test
