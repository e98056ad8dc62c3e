#pragma once

#include <span>
#include <string_view>

namespace sluice::web {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

// The build bundles the page with its libraries, and generates this function.
std::span<const PageFile> page_files();

}  // namespace sluice::web
