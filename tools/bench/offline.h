#pragma once

#include "tools/command/command.h"

namespace sluice::bench {

// The time and peak memory of the `sluice store` commands, each as a process of its own.
Command offline_command();

}  // namespace sluice::bench
