#pragma once

#include "tools/command/command.h"

namespace sluice::bench {

Command depth_command();

}  // namespace sluice::bench
