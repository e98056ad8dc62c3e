// Idle is free: with no input and no deadline, the server neither wakes nor touches its disk.

#include <fmt/core.h>

#include "tests/simulation/checkers/checkers.h"

namespace sluice::test {

Breach check_idleness(const History& history, const Timeline& /*timeline*/) {
  for (const auto& [wake_ups, disk_calls] : history.idle_periods) {
    if (wake_ups == 0 && disk_calls == 0) continue;
    return fmt::format("an idle server woke {} times and made {} calls to its disk", wake_ups,
                       disk_calls);
  }
  return {};
}

}  // namespace sluice::test
