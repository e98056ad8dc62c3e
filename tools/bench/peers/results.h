#pragma once

#include <span>
#include <string>

#include "tools/bench/harness/timing.h"

namespace sluice::bench {

// One store's lifecycles per second, with a sample for each round.
struct StoreRates {
  std::string store;  // With its version.
  Samples rates;
  Samples ratios;  // Sluice's rate in the same round over this one.
};

void print_rates(std::span<StoreRates> stores);
// An SVG without a background, whose colours suit a light and a dark page.
std::string draw_chart(std::span<StoreRates> stores);

}  // namespace sluice::bench
