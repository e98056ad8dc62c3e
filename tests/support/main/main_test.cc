#include <gtest/gtest.h>

#include <filesystem>

#include "tests/support/footprint.h"
#include "tests/support/process.h"

namespace sluice::test {
namespace {

TEST(Skip, DISABLED_IsRunByTheTestBelow) { GTEST_SKIP(); }

TEST(Skip, FailsOnlyInCi) {
  const Arguments skipping{std::filesystem::read_symlink("/proc/self/exe"),
                           "--gtest_also_run_disabled_tests", "--gtest_filter=*.DISABLED_*"};
  EXPECT_EQ(run(skipping, {.environment = {"CI="}}).code, 0);
  EXPECT_EQ(run(skipping, {.environment = {"CI=true"}}).code, sanitized ? 0 : 1);
}

}  // namespace
}  // namespace sluice::test
