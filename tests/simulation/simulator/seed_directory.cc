#include "tests/simulation/simulator/seed_directory.h"

#include <filesystem>
#include <system_error>

#include "tests/support/temporary_directory.h"

namespace sluice::test {

SeedDirectory::SeedDirectory(unsigned seed) : path_("./seed" + std::to_string(seed)) {
  static const TemporaryDirectory parent;
  std::filesystem::current_path(parent.path());
  std::filesystem::create_directory(path_);
}

SeedDirectory::~SeedDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace sluice::test
