#pragma once

#include "tools/command/command.h"

namespace sluice::run {

Command run_command();

}  // namespace sluice::run
