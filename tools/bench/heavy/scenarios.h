#pragma once

#include <vector>

#include "tools/bench/heavy/trial.h"

namespace sluice::bench {

// In the order in which they run. docs/benchmarks.md describes each.
const std::vector<HeavyScenario>& heavy_scenarios();

}  // namespace sluice::bench
