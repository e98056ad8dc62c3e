#pragma once

#include <string>
#include <string_view>

namespace sluice::test {

// A temporary directory whose path is the same in each run of a seed, since RocksDB deletes stray
// tables in the order of their paths' hashes. The path is relative: the first of these moves the
// process into a temporary directory of its own.
class SeedDirectory {
 public:
  explicit SeedDirectory(unsigned seed);
  SeedDirectory(const SeedDirectory&) = delete;
  SeedDirectory& operator=(const SeedDirectory&) = delete;
  ~SeedDirectory();

  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

}  // namespace sluice::test
