#pragma once

#include "tools/command/command.h"

namespace sluice::run {

Command submit_command();

}  // namespace sluice::run
