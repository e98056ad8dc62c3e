#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/model/error.h"

namespace sluice {

using GroupId = std::uint32_t;

// By name or number. It must be one that this process may give files to.
Result<GroupId> find_group(std::string_view text);

// Keeps the directory and all in it from other users.
Result<> restrict_directory(const std::string& directory);

bool is_readable_by_all(const std::string& file);

}  // namespace sluice
