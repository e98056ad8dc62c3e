#pragma once

#include <vector>

#include "tools/command/command.h"

namespace sluice::gate::install {

// The subcommands of sluice-gate, which the chart in deploy/ runs.
std::vector<Command> commands();

}  // namespace sluice::gate::install
