#pragma once

#include "tools/command/command.h"

namespace sluice::bench {

Command peers_command();

}  // namespace sluice::bench
