#pragma once

#include "tools/command/command.h"

namespace sluice::bench {

Command idle_command();

}  // namespace sluice::bench
