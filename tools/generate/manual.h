#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tools/generate/outline.h"

namespace sluice::generate {

// sluice(1), in roff.
std::string manual_page(std::span<const Entry> entries, std::string_view version);

}  // namespace sluice::generate
