#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tools/command/command.h"

// Where a benchmark keeps its stores.
namespace sluice::bench {

inline constexpr std::string_view default_parent = "/var/tmp";

Option directory_option(std::string& parent);  // --dir
void warn_if_in_memory(const std::string& parent);

// The directory is new, empty, the user's alone, and removed afterwards.
Result<> in_temporary_directory(const std::string& parent,
                                const std::function<Result<>(const std::string&)>& work);

}  // namespace sluice::bench
