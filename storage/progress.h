#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace sluice::storage {

// Told often how far long work has come: ("copying objects", 12000). If it returns false, the work
// stops with Unavailable. It may be empty.
using Progress = std::function<bool(std::string_view activity, std::uint64_t count)>;

}  // namespace sluice::storage
