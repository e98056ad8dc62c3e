#include "tests/simulation/checkers/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

namespace sluice::test {

std::optional<Transaction> Request::transaction() const {
  if (const auto* write = std::get_if<api::Transact>(&asked)) return write->transaction;
  const auto* claim = std::get_if<api::ClaimNext>(&asked);
  if (claim == nullptr) return std::nullopt;
  return Transaction{{{claim->key, claim->claim}}};
}

std::string Request::name() const {
  return fmt::format("request {} of client {}", sequence, client.low);
}

Revision History::head() const {
  return journal.empty() ? origin.head : journal.back().changes.back().revision();
}

Result<> History::read_journal(storage::Snapshot& snapshot) {
  while (!journal.empty() && head() > snapshot.head()) journal.pop_back();
  for (Revision reached = head(); reached < snapshot.head();) {
    auto page = snapshot.changes({}, reached, snapshot.head());
    SLUICE_TRY(page);
    std::ranges::move(page->transactions, std::back_inserter(journal));
    reached = page->reached;
  }
  return {};
}

Result<Found> read_contents(storage::Snapshot& snapshot) {
  Found found{snapshot.head()};
  SLUICE_TRY(snapshot.scan({}, found.head, [&](const ObjectPtr& object) -> Result<> {
    found.contents.emplace(object->key(), object);
    return {};
  }));
  return found;
}

}  // namespace sluice::test
