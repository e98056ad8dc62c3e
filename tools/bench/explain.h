#pragma once

#include "tools/command/command.h"

namespace sluice::bench {

Command explain_command();

}  // namespace sluice::bench
