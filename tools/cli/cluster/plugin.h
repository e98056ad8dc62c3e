#pragma once

#include <string>
#include <vector>

#include "tools/command/command.h"

namespace sluice::cli {

// The program as `kubectl sluice`, whose help has only what goes through a cluster. A command that
// `arguments` name stays, so that its refusal can say what to use instead.
Command as_kubectl_plugin(Command program, const std::vector<std::string>& arguments);

}  // namespace sluice::cli
