#pragma once

#include <string_view>

#include "tools/command/command.h"

namespace sluice::generate {

// `program` is read when the command runs, and so may include it.
Command command(const Command& program, std::string_view version);

}  // namespace sluice::generate
