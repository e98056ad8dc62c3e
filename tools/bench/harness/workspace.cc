#include "tools/bench/harness/workspace.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "tools/command/output.h"
#include "tools/command/paths.h"

namespace sluice::bench {

Workspace Workspace::defaults() {
  std::error_code ignored;
  return {std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("sluice"),
          "/var/tmp"};
}

void add_workspace_options(Command& command, Workspace& workspace) {
  command.options.push_back({"--sluice", "FILE",
                             "The program to measure (default: the sluice beside this one)",
                             into_absolute(workspace.sluice)});
  command.options.push_back(
      {"--dir", "DIR",
       fmt::format("Where to make the temporary store: the disk to measure (default {})",
                   workspace.directory),
       into_absolute(workspace.directory)});
}

void warn_if_in_memory(const std::string& directory) {
  if (struct statfs disk{}; statfs(directory.c_str(), &disk) == 0 && disk.f_type == TMPFS_MAGIC) {
    report(fmt::format("warning: {} is in memory, so a sync costs nothing; name a disk with --dir",
                       directory));
  }
}

Result<> in_temporary_directory(const Workspace& parent,
                                const std::function<Result<>(const Workspace&)>& work) {
  Workspace temporary = parent / "sluice-bench-XXXXXX";
  if (mkdtemp(temporary.directory.data()) == nullptr) {
    return fail(Code::Io,
                fmt::format("cannot create a directory in {}: {}; choose another with --dir",
                            parent.directory, std::generic_category().message(errno)));
  }
  Result<> result = work(temporary);
  std::error_code ignored;
  std::filesystem::remove_all(temporary.directory, ignored);
  return result;
}

}  // namespace sluice::bench
