#pragma once

#include <string>
#include <string_view>

namespace sluice::test {

// A new directory that is removed, with all that it holds, when this is destroyed.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

  // Creates the file and the directories above it, and returns its path.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

// Throws if the file cannot be read.
std::string read_file(const std::string& path);

}  // namespace sluice::test
