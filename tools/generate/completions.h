#pragma once

#include <span>
#include <string>

#include "tools/generate/outline.h"

// Scripts that complete commands, options and paths. They ask no server.
namespace sluice::generate {

std::string bash_completion(std::span<const Entry> entries);
std::string zsh_completion(std::span<const Entry> entries);
std::string fish_completion(std::span<const Entry> entries);

}  // namespace sluice::generate
