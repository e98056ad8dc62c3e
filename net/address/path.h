#pragma once

#include <string>
#include <string_view>

#include "engine/model/error.h"

// Paths as users give them.
namespace sluice {

// Refuses what the system would take for a local path although its writer meant another place: a
// URL, HOST:/PATH, or a ~ that no shell has expanded.
Result<> check_local_path(std::string_view text);

// The same file, named from the root. Links are kept, and an empty path stays empty.
std::string absolute_path(std::string_view path);

}  // namespace sluice
