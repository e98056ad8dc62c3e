#include <gmock/gmock.h>

#include <csignal>
#include <random>
#include <thread>

#include "tests/stress/scale.h"
#include "tests/stress/submitters.h"
#include "tests/support/clean_stop.h"

namespace sluice::test {
namespace {

void expect_stored_as_answered(const Server& server, const ExpectedUnits& native,
                               const ExpectedUnits& http) {
  Names answered = native.units();
  answered.insert(http.units().begin(), http.units().end());
  EXPECT_THAT(stored_units(server), testing::ContainerEq(answered));
}

// Another program may take the port while the server is down.
void start_on_a_new_port(KubeServer& server) {
  server.flags().back() = "127.0.0.1:0";
  server.start();
}

// The sleep picks the moment of the kill; no result depends on it.
void kill_a_start(const Server& server, std::chrono::microseconds after) {
  const Process starting(
      sluice_command({"serve", "--data", server.data(), "--socket", server.socket()}));
  std::this_thread::sleep_for(after);
}

TEST(Signals, KillsUnderLoadLoseNothingRepeatNothingAndLeaveNoGap) {
  const std::size_t kills = sized(10, 1000);
  KubeServer server({"--max-history", "4Mi"});
  Submitter native(server);
  HttpSubmitter http(server);
  std::minstd_rand random(1);
  for (std::size_t kill = 1; kill <= kills; ++kill) {
    native.fill_pipe();
    http.go_on_for(1 + random() % 8);
    native.go_on_for(1 + random() % 400);
    http.go_on_for(random() % 2);
    native.fill_pipe();
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 2000));
    server.kill();
    http.read_to_the_end();
    if (kill % 10 == 0) kill_a_start(server, std::chrono::microseconds(random() % 60'000));
    start_on_a_new_port(server);
    http.resolve_doubts();
    // Between kills the watch has no time to catch up, and history is short.
    if (kill % 10 == 5) native.finish();
    ASSERT_THAT(native.failures, testing::IsEmpty()) << "after kill " << kill;
    ASSERT_FALSE(HasFailure()) << "after kill " << kill;
  }
  native.finish();
  EXPECT_THAT(native.failures, testing::IsEmpty());
  expect_stored_as_answered(server, native.expected, http.expected);
  stop_and_verify(server);
  print_figure(kills, " kills under load and ", kills / 10,
               " of a start; writes acknowledged: ", native.expected.acknowledged(), " native, ",
               http.expected.acknowledged(), " HTTP");
}

TEST(Signals, TerminationUnderLoadAnswersEveryRequestThatItApplied) {
  const std::size_t rounds = sized(2, 100);
  std::minstd_rand random(1);
  std::size_t acknowledged = 0;
  for (std::size_t round = 0; round < rounds && !HasFailure(); ++round) {
    KubeServer server;
    Submitter native(server, false);
    HttpSubmitter http(server);
    native.go_on_for(1 + random() % 1500);
    http.go_on_for(1 + random() % 8);
    native.fill_pipe();
    server.process().signal(SIGTERM);
    while (native.failures.empty()) native.go_on_for(1);
    native.finish();
    http.read_to_the_end();
    const Exit exit = server.process().wait();
    EXPECT_TRUE(exit.ok()) << exit;

    start_on_a_new_port(server);
    expect_stored_as_answered(server, native.expected, http.expected);
    acknowledged += native.expected.acknowledged() + http.expected.acknowledged();
  }
  print_figure(rounds, " terminations; writes acknowledged: ", acknowledged);
}

}  // namespace
}  // namespace sluice::test
