#include "tests/support/files.h"

#include <filesystem>
#include <fstream>

#include "tests/support/temporary_directory.h"

namespace sluice::test {

std::map<std::string, std::string> files_in(const std::string& directory) {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) files[entry.path()] = read_file(entry.path());
  }
  return files;
}

void write_file(const std::string& path, std::string_view bytes) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

void flip_bit(const std::string& path, std::size_t offset, int bit) {
  std::string bytes = read_file(path);
  bytes.at(offset) ^= static_cast<char>(1 << bit);
  write_file(path, bytes);
}

}  // namespace sluice::test
