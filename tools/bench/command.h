#pragma once

#include "tools/command/command.h"

namespace sluice::bench {

Command command();  // `sluice bench`

}  // namespace sluice::bench
