#pragma once

#include "tools/command/command.h"

namespace sluice::bench {

Command latency_command();

}  // namespace sluice::bench
