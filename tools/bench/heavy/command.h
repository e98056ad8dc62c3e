#pragma once

#include "tools/command/command.h"

namespace sluice::bench {

Command heavy_command();

}  // namespace sluice::bench
