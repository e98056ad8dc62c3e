#pragma once

#include <span>

#include "tools/replay/figures.h"

namespace sluice::replay {

void print_tables(std::span<const Replay> replays);
// One replay stands alone, and several are listed under "replays".
void print_as_json(std::span<const Replay> replays);

}  // namespace sluice::replay
