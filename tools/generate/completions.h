#pragma once

#include <span>
#include <string>

#include "tools/generate/outline.h"

// Scripts that complete commands, options and paths. They ask no server.
namespace sluice::generate {

std::string bash_completion(std::span<const OutlinedCommand> outlined);
std::string zsh_completion(std::span<const OutlinedCommand> outlined);
std::string fish_completion(std::span<const OutlinedCommand> outlined);

}  // namespace sluice::generate
