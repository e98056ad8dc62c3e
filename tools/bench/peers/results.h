#pragma once

#include <span>
#include <string>

#include "tools/bench/timing.h"

namespace sluice::bench {

// One store's lifecycles per second, with a sample for each round.
struct Standing {
  std::string store;  // With its version.
  Samples rates;
  Samples ratios;  // Sluice's rate in the same round over this one.
};

void print_standings(std::span<Standing> standings);
// An SVG without a background, whose colours suit a light and a dark page.
std::string draw_chart(std::span<Standing> standings);

}  // namespace sluice::bench
