#pragma once

#include "tools/command/command.h"

namespace sluice::run {

Command logs_command();

}  // namespace sluice::run
