#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/files.h"
#include "tests/support/server.h"

namespace sluice::test {
namespace {

TEST(Bench, EveryScenarioRunsAtASmallSizeAndLeavesNothing) {
  const std::vector<std::pair<Arguments, std::string>> runs = {
      {{"lifecycle", "--units", "500", "--quota", "7", "--lone-units", "5"}, "lifecyclesPerSecond"},
      {{"lifecycle", "--units", "50", "--tcp", "--lone-units", "1"}, "lifecyclesPerSecond"},
      {{"lifecycle", "--units", "50", "--http"}, "lifecyclesPerSecond"},
      {{"offline", "--units", "50"}, "verifySeconds"},
      {{"workers", "--units", "300", "--workers", "5"}, "claimedPerSecond"},
      {{"backlog", "--small", "1", "--large", "300", "--rounds", "3"}, "finishRatio"},
      {{"backlog", "--small", "9", "--large", "300", "--rounds", "3", "--resources", "3"},
       "stallRatio"},
      {{"preemption", "--small", "1", "--large", "300", "--rounds", "3"}, "submitRatio"},
      {{"explain", "--waiting", "300", "--running", "9", "--rounds", "3"}, "explainStallMicros"},
      {{"latency", "--peak-units", "200", "--for", "20ms"}, "peakPerSecond"},
      {{"latency", "--rate", "5000", "--for", "50ms", "--max-history", "1Mi"},
       "admissionP99Micros"},
      {{"idle", "--starts", "1", "--rest", "10ms"}, "idleCpuMicros"},
      {{"depth", "--waiting", "300", "--units", "50"}, "waitingUnitBytes"},
      {{"depth", "--waiting", "9", "--units", "1", "--shape", "large"}, "readySeconds"},
      {{"retention", "--finished", "300", "--waiting", "9", "--payloads", "3", "--units", "9"},
       "payloadsPeakMiB"},
      {{"depth", "--waiting", "9", "--units", "1", "--shape", "small"}, "deepToEmptyRatio"},
      {{"fan-out", "--subscribers", "3", "--units", "200", "--window", "7"}, "eventsPerSecond"},
      {{"queue-subscribers", "--subscribers", "7", "--units", "200"}, "apartToOneRatio"},
      {{"queue-subscribers", "--subscribers", "7", "--units", "3"}, "sharedToOneRatio"},
      {{"kueue-baseline", "--cohorts", "1", "--queues", "2", "--speedup", "500"}, "preemptions"},
      {{"kueue-large-scale", "--cohorts", "2", "--queues", "4", "--speedup", "50"},
       "largeMeanWaitSeconds"},
      {{"kueue-baseline", "--http", "--cohorts", "1", "--speedup", "100", "--percent", "10"},
       "serverCpuMicros"},
  };
  for (auto [arguments, figure] : runs) {
    const TemporaryDirectory directory;
    arguments.insert(arguments.begin(), BENCH_PROGRAM);
    arguments.insert(arguments.end(), {"--dir", directory.path(), "-o", "json"});
    const Exit exit = run(arguments, {.environment = {"SLUICE_MAX_OBJECTS=1"}});
    ASSERT_TRUE(exit.ok()) << exit;
    EXPECT_TRUE(nlohmann::json::parse(exit.out).at(figure).is_number()) << exit;
    EXPECT_EQ(rmdir(directory.path().c_str()), 0) << figure;
  }
}

TEST(Bench, MeasuresTheProgramThatItIsGiven) {
  const TemporaryDirectory directory;
  const std::string other = directory.write("other", "#!/bin/sh\necho \"$1\" >>\"$0.ran\"\nexec " +
                                                         sluice_command({}).front() + " \"$@\"\n");
  ASSERT_EQ(chmod(other.c_str(), S_IRWXU), 0);
  const Exit exit =
      run({BENCH_PROGRAM, "offline", "--units", "2", "--sluice", other, "--dir", directory.path()});
  ASSERT_TRUE(exit.ok()) << exit;
  EXPECT_EQ(read_file(other + ".ran"), "serve\nstore\nstore\nstore\nstore\n");
}

TEST(Bench, AnInterruptedRunFailsAndRemovesItsStore) {
  const TemporaryDirectory directory;
  Process bench({BENCH_PROGRAM, "lifecycle", "--units", "3000000", "--dir", directory.path()});
  const std::string started =
      "until [ -S " + directory.path() + "/*/*/socket ]; do sleep 0.01; done";
  ASSERT_TRUE(run({"sh", "-c", started}).ok());
  bench.signal(SIGTERM);
  EXPECT_EQ(bench.wait().code, 1);
  EXPECT_EQ(rmdir(directory.path().c_str()), 0);
}

}  // namespace
}  // namespace sluice::test
