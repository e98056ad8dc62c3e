#pragma once

#include <functional>
#include <vector>

#include "engine/model/usage.h"
#include "tools/command/command.h"

namespace sluice::cli {

using UsageSource = std::function<Result<UsageReport>(const UsageQuery&, const Invocation&)>;

// `usage` with its options and its output, for a server or for a data directory.
Command usage_command_on(UsageSource source);

}  // namespace sluice::cli
