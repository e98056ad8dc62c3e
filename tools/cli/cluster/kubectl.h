#pragma once

#include <string>
#include <vector>

#include "tools/command/command.h"

namespace sluice::cli {

// Runs kubectl on that cluster, and returns what it has printed. It alone knows every way to log
// in, and has the terminal for that. It also reports its own errors there.
Result<std::string> run_kubectl(const ClusterChoice& cluster, std::vector<std::string> arguments);

}  // namespace sluice::cli
