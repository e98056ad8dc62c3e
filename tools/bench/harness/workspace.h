#pragma once

#include <functional>
#include <string>

#include "tools/command/command.h"

namespace sluice::bench {

// The program that a benchmark measures, and where it keeps its files.
struct Workspace {
  std::string sluice;
  std::string directory;

  // The `sluice` beside this program, and /var/tmp.
  static Workspace defaults();

  Workspace operator/(const std::string& name) const { return {sluice, directory + "/" + name}; }
};

void add_workspace_options(Command& command, Workspace& workspace);  // --sluice and --dir
void warn_if_in_memory(const std::string& directory);

// Gives `work` a directory inside the parent's that is new, empty, the user's alone, and removed
// afterwards.
Result<> in_temporary_directory(const Workspace& parent,
                                const std::function<Result<>(const Workspace&)>& work);

}  // namespace sluice::bench
