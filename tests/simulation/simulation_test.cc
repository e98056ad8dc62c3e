#include "tests/simulation/simulator/simulation.h"

#include <gmock/gmock.h>

#include <sstream>

#include "tests/support/process.h"

namespace sluice::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr unsigned fixed_seeds = 36;

TEST(Simulation, TheFixedSeedsKeepEveryPromiseThroughEveryKindOfFault) {
  Counts total;
  for (Plan plan{.seed = 1}; plan.seed <= fixed_seeds; ++plan.seed) {
    const Report report = simulate(plan);
    ASSERT_THAT(report.breaches, IsEmpty()) << "replay it with: " << replay_command(plan);
    for (const auto& [what, count] : report.counts) total[what] += count;
  }
  for (const char* what :
       {"crashes with loss of power", "crashes in a start or a recovery", "torn logs healed",
        "spells of EIO on writing", "spells of EIO on reading", "spells of ENOSPC",
        "recoveries from a failed write", "starts with trimmed history", "compactions", "backups",
        "restores", "clean shutdowns", "restarts at rest", "flipped bits that were refused",
        "unanswered writes that had happened", "requests sent again", "watches that expired",
        "runs that read units back", "crashes in an upgrade"}) {
    EXPECT_GT(total[what], 0U) << "there were no " << what;
  }
}

// The first seed in which that checker notices the fault.
std::optional<Plan> caught(const std::string& fault, const std::string& checker) {
  for (Plan plan{1, fault}; plan.seed <= fixed_seeds; ++plan.seed) {
    for (const std::string& breach : simulate(plan).breaches) {
      if (breach.starts_with(checker + ": ")) return plan;
    }
  }
  return std::nullopt;
}

TEST(Planted, ASkippedSyncIsCaught) { EXPECT_TRUE(caught("skipped-sync", "durability")); }

TEST(Planted, APublishBeforeTheSyncIsCaught) {
  EXPECT_TRUE(caught("publish-before-sync", "durability"));
}

TEST(Planted, AKeptAssumptionIsCaught) { EXPECT_TRUE(caught("kept-assumption", "durability")); }

TEST(Planted, ADroppedEventIsCaught) { EXPECT_TRUE(caught("dropped-event", "watches")); }

TEST(Replay, ThePrintedCommandRepeatsEveryStepOfAFailingSeedInAnotherProcess) {
  const Exit failed = run({SIMULATE_PROGRAM, "--plant", "dropped-event", "--from", "5", "--trace"});
  ASSERT_EQ(failed.code, 1);
  const std::string hint = "replay it with: ./dev simulate";
  ASSERT_THAT(failed.out, HasSubstr(hint));

  Arguments command{SIMULATE_PROGRAM, "--trace"};
  std::istringstream words(failed.out.substr(failed.out.rfind(hint) + hint.size()));
  for (std::string word; words >> word;) command.push_back(word);
  const Exit replayed = run(command);
  EXPECT_TRUE(replayed.code == 1 && failed.out.ends_with(replayed.out));
  EXPECT_TRUE(replayed.out.find("FAILS") != std::string::npos);
}

// The long run does not start a process for each seed, and a replay does.
TEST(Replay, ASeedRunsTheSameWhateverRanBeforeIt) {
  std::string trace;
  const auto record = [&](std::string_view line) { trace.append(line).append("\n"); };
  simulate({.seed = 1, .trace = record});
  const std::string other = std::exchange(trace, {});
  simulate({.seed = 2, .trace = record});
  EXPECT_TRUE(trace != other);
  EXPECT_TRUE(run({SIMULATE_PROGRAM, "--seed", "2", "--trace"}).out.starts_with(trace));
}

TEST(ReplayDeathTest, ASeedThatEndsTheProcessPrintsItsCommandToo) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(simulate({.seed = 7, .trace = [](std::string_view) { std::abort(); }}),
               "replay it with: ./dev simulate --seed 7");
}

}  // namespace
}  // namespace sluice::test
