#pragma once

#include <string>
#include <string_view>

#include "tools/command/command.h"

namespace sluice {

// Whether an option whose help calls its value so, as "FILE", takes a path.
bool stands_for_path(std::string_view value);

// Gives the option a value, from wherever that came. A path must be a local one.
Result<> read_value(const Option& option, std::string_view text);

// For a path that reports will show.
Reader into_absolute(std::string& path);

}  // namespace sluice
