#pragma once

#include <string>
#include <vector>

#include "tools/command/command.h"
#include "tools/command/paths.h"

namespace sluice::generate {

struct Flag {
  std::string name;    // "--filename"
  std::string letter;  // "-f", or empty.
  std::string value;   // "PATH", or empty.
  std::string help;
  bool repeats = false;

  bool takes_path() const { return stands_for_path(value) || value == "SOCKET"; }
};

struct OutlinedCommand {
  std::string path;  // "sluice store verify"
  const Command* command = nullptr;
  std::vector<Flag> flags;  // With those of a connection where they apply, and --help.
};

// The program and every command in it, each before its subcommands.
std::vector<OutlinedCommand> outline(const Command& program);

}  // namespace sluice::generate
