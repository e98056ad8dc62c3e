#pragma once

#include "tools/command/command.h"

namespace sluice {

Command serve_command();

}  // namespace sluice
