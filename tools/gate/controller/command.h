#pragma once

#include "tools/command/command.h"

namespace sluice::gate {

Command command();  // The program sluice-gate.

}  // namespace sluice::gate
