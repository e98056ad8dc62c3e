#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/bench/harness/timing.h"

namespace sluice::bench {

// One store's lifecycles per second, with a sample for each round.
struct StoreRates {
  std::string store;  // With its version.
  Samples rates;
  Samples ratios;  // Sluice's rate in the same round over this one.
};

// Those of one form of the job. Sluice's come first.
struct FormRates {
  std::string title;
  std::vector<StoreRates> stores;
};

void print_rates(std::span<FormRates> forms);
// An SVG without a background, whose colours suit a light and a dark page.
std::string draw_chart(std::span<FormRates> forms);

}  // namespace sluice::bench
