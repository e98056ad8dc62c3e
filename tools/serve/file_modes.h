#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/model/error.h"

namespace sluice {

using GroupId = std::uint32_t;

// By name or number. It must be one that this process may give files to.
Result<GroupId> find_group(std::string_view text);

// Keeps the directory, all in it, and all that this process creates later from other users. The
// group's members may read it.
Result<> restrict_directory(const std::string& directory, std::optional<GroupId> group);

bool is_readable_by_all(const std::string& file);

}  // namespace sluice
