#include "tests/support/footprint.h"

#include <sys/stat.h>

#include <filesystem>

#include "tests/support/temporary_directory.h"

namespace sluice::test {
namespace {

std::string proc_path(int pid, const char* name) {
  return "/proc/" + std::to_string(pid) + "/" + name;
}

std::size_t status_bytes(int pid, const std::string& label) {
  const std::string status = read_file(proc_path(pid, "status"));
  return std::stoul(status.substr(status.find(label) + label.size())) * 1024;
}

}  // namespace

std::size_t resident_bytes(int pid) { return status_bytes(pid, "VmRSS:"); }
std::size_t peak_resident_bytes(int pid) { return status_bytes(pid, "VmHWM:"); }

std::size_t open_descriptors(int pid) {
  return std::distance(std::filesystem::directory_iterator(proc_path(pid, "fd")), {});
}

std::size_t bytes_on_disk(const std::string& directory) {
  std::size_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    struct stat found {};
    if (stat(entry.path().c_str(), &found) == 0) bytes += found.st_blocks * S_BLKSIZE;
  }
  return bytes;
}

}  // namespace sluice::test
