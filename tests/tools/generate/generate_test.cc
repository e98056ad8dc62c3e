#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/server.h"

namespace sluice::test {
namespace {

using testing::HasSubstr;

// What bash offers for the last of the words.
std::string completed(const Arguments& words) {
  Arguments command{"bash", "-c", R"(source /dev/stdin
COMP_WORDS=("$0" "$@") COMP_CWORD=$#
_sluice
echo -n "${COMPREPLY[*]}")",
                    "sluice"};
  command.insert(command.end(), words.begin(), words.end());
  const Exit exit = run(command, {.input = run(sluice_command({"generate", "bash"})).out});
  EXPECT_EQ(exit.err, "");
  return exit.out;
}

TEST(Generate, BashCompletesCommandsAndTheirOptions) {
  EXPECT_EQ(completed({"ser"}), "serve");
  EXPECT_EQ(completed({"--server", "unix:a", "store", "ver"}), "verify");
  EXPECT_EQ(completed({"serve", "--max-o"}), "--max-objects");
  EXPECT_EQ(completed({"get", "--max-o"}), "");
  EXPECT_EQ(completed({"create", "-f", "q"}), "");  // A file, and not the command `queue`.
  EXPECT_EQ(completed({"run", "--", "ls", "--he"}), "");
}

TEST(Generate, TheManualHasEachCommandWithItsOptions) {
  const std::string manual = run(sluice_command({"generate", "man"})).out;
  EXPECT_THAT(manual, HasSubstr("\n.SS sluice store verify\n"));
  EXPECT_THAT(manual, HasSubstr("\n\\fB\\-f, \\-\\-filename\\fR \\fIPATH\\fR\n"));
}

}  // namespace
}  // namespace sluice::test
