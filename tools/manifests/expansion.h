#pragma once

#include <string>
#include <vector>

#include "engine/model/error.h"

namespace sluice::manifests {

// What a path of read_files() stands for.
struct Expansion {
  std::vector<std::string> files;        // By name.
  std::vector<std::string> directories;  // Those that were searched.
};

Result<Expansion> expand_path(const std::string& path);

}  // namespace sluice::manifests
