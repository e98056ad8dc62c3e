#pragma once

#include "tools/command/command.h"

namespace sluice::replay {

Command command();

}  // namespace sluice::replay
