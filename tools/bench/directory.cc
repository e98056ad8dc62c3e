#include "tools/bench/directory.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "tools/command/output.h"

namespace sluice::bench {

Option directory_option(std::string& parent) {
  return {"--dir", "DIR",
          fmt::format("Where to make the temporary store: the disk to measure (default {})",
                      default_parent),
          into(parent)};
}

void warn_if_in_memory(const std::string& parent) {
  if (struct statfs disk{}; statfs(parent.c_str(), &disk) == 0 && disk.f_type == TMPFS_MAGIC) {
    report(fmt::format("warning: {} is in memory, so a sync costs nothing; name a disk with --dir",
                       parent));
  }
}

Result<> in_temporary_directory(const std::string& parent,
                                const std::function<Result<>(const std::string&)>& work) {
  std::string directory = parent + "/sluice-bench-XXXXXX";
  if (mkdtemp(directory.data()) == nullptr) {
    return fail(Code::Io,
                fmt::format("cannot create a directory in {}: {}; choose another with --dir",
                            parent, std::generic_category().message(errno)));
  }
  Result<> result = work(directory);
  std::error_code ignored;
  std::filesystem::remove_all(directory, ignored);
  return result;
}

}  // namespace sluice::bench
