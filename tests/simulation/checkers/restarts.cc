// A restart changes no decision: a server that has come to rest, and is restarted in no time, finds
// nothing to do but to store its queues' counters.

#include <fmt/core.h>

#include "tests/simulation/checkers/checkers.h"

namespace sluice::test {

Breach check_restarts(const History& history, const Timeline& /*timeline*/) {
  for (const Rest& rest : history.rests) {
    if (!rest.head_after_restart) continue;
    for (const storage::PastTransaction& transaction : history.journal) {
      for (const Change& change : transaction.changes) {
        if (change.revision() > rest.head && change.revision() <= *rest.head_after_restart &&
            change.cause != Cause::Counters) {
          return fmt::format("a restart at rest made {} ({})", version_name(*change.object),
                             to_string(change.cause));
        }
      }
    }
  }
  return {};
}

}  // namespace sluice::test
