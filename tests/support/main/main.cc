// The main() of every test program.

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "tests/support/footprint.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();

  // A skip could hide a whole area for good. Some tests cannot run under a sanitizer, so it is the
  // ordinary build that must run them all.
  const char* ci = secure_getenv("CI");
  if (ci == nullptr || *ci == '\0' || sluice::test::sanitized) return status;
  const int skipped = testing::UnitTest::GetInstance()->skipped_test_count();
  if (skipped == 0) return status;
  std::cout << "[  FAILED  ] CI is set, so no test may be skipped. Skipped: " << skipped << '\n';
  return EXIT_FAILURE;
}
