#pragma once

#include <string>
#include <vector>

#include "tests/simulation/simulator/context.h"

namespace sluice::test {

struct Plan {
  unsigned seed = 0;
  std::string planted;  // A fault that wiring_with() knows.
  Trace trace;          // Told all that happens, if it is set.
};

struct Report {
  std::vector<std::string> breaches;
  Counts counts;
  std::vector<History> histories;  // One for each incarnation.
};

// Runs the real service, engine and store through a series of crashes and disk faults, and checks
// what was seen of it. The same plan gives the same run. If the process crashes, it first prints
// the replay command.
Report simulate(const Plan& plan);

std::string replay_command(const Plan& plan);

}  // namespace sluice::test
