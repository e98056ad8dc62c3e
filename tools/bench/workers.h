#pragma once

#include "tools/command/command.h"

namespace sluice::bench {

Command workers_command();

}  // namespace sluice::bench
