#pragma once

#include "tools/command/command.h"

namespace sluice::run {

Command work_command();

}  // namespace sluice::run
