#include <gtest/gtest.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "tests/support/server.h"

namespace sluice::test {
namespace {

nlohmann::json heavy(Arguments arguments) {
  const TemporaryDirectory directory;
  arguments.insert(arguments.begin(),
                   {BENCH_PROGRAM, "heavy", "--dir", directory.path(), "-o", "json"});
  const Exit exit = run(arguments);
  EXPECT_TRUE(exit.ok()) << exit;
  EXPECT_EQ(rmdir(directory.path().c_str()), 0);
  return nlohmann::json::parse(exit.out);
}

TEST(Heavy, EveryScenarioHasTheRightOutcomeAtASmallSize) {
  if (!is_installed("etcd")) GTEST_SKIP() << "etcd is not on PATH";
  const nlohmann::json all = heavy({"--scale-down", "200", "--limit", "1m"});
  for (const auto& [name, scenario] : all.items()) {
    for (const auto& one : scenario.at("runs")) EXPECT_EQ(one.at("outcome"), "right") << name;
  }
  EXPECT_GT(all.at("reclaim").at("totalCpuRatio"), 0);
  EXPECT_GT(all.at("backlog").at("runs").at(1).at("sameTreeMillis"), 0);
  EXPECT_TRUE(all.at("preemptors").at("runs").at(1).contains("transactionStallMillis"));
  EXPECT_GT(all.at("fair-finish").at("cpuEachRatio"), 0);
  EXPECT_TRUE(all.at("group").at("runs").at(0).contains("leaderChanges"));
}

// The scenario takes three seconds on any server.
TEST(Heavy, ARunIsGivenUpAtItsLimitAndHasNoRatio) {
  const nlohmann::json all = heavy({"fair-backlog", "--limit", "700ms"});
  ASSERT_EQ(all.size(), 1U);
  const nlohmann::json& scenario = all.at("fair-backlog");
  ASSERT_EQ(scenario.at("runs").size(), 2U);
  for (const auto& one : scenario.at("runs")) {
    EXPECT_EQ(one.at("outcome"), "unfinished");
    EXPECT_GT(one.at("peakMiB"), 0);
  }
  EXPECT_FALSE(scenario.contains("totalCpuRatio"));
}

}  // namespace
}  // namespace sluice::test
