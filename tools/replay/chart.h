#pragma once

#include <span>
#include <string>

#include "tools/replay/figures.h"

namespace sluice::replay {

// An SVG of bars: the waits and the slowdown under each file, in all and by size.
std::string draw_chart(std::span<const Replay> replays);

}  // namespace sluice::replay
