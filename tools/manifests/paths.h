#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/model/error.h"

namespace sluice::manifests {

struct FileText {
  std::string name;
  std::string text;
};

Result<> require_within_size(const FileText& file);  // For a reader, as the text grows.

// The files that the paths of read_files() stand for.
Result<std::vector<FileText>> read_paths(std::span<const std::string> paths);

}  // namespace sluice::manifests
