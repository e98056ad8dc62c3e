#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tools/generate/outline.h"

namespace sluice::generate {

// sluice(1), in roff.
std::string manual_page(std::span<const OutlinedCommand> outlined, std::string_view version);

}  // namespace sluice::generate
