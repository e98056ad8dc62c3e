#include "net/loop/loop.h"

#include <gtest/gtest.h>

#include <csignal>
#include <numeric>
#include <thread>

namespace sluice {
namespace {

using namespace std::chrono_literals;

TEST(Loop, RunsPostedTasksInOrder) {
  Loop loop;
  std::vector<int> ran;
  std::jthread poster([&] {
    for (int i = 0; i < 1000; ++i) loop.post([&ran, i] { ran.push_back(i); });
    loop.post([&] { loop.stop(); });
  });
  loop.run();
  std::vector<int> expected(1000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(ran, expected);
}

TEST(Loop, DeferredTasksRunAfterTheTurnsOtherWork) {
  Loop loop;
  std::string order;
  loop.post([&] {
    loop.defer([&] {
      order += "c";
      loop.defer([&] {
        order += "d";
        loop.stop();
      });
    });
    order += "a";
  });
  loop.post([&] { order += "b"; });
  loop.run();
  EXPECT_EQ(order, "abcd");
}

TEST(Timer, NeverFiresEarly) {
  Loop loop;
  Timer timer(loop, [&] { loop.stop(); });
  for (const Duration delay : {100us, 1000us, 1900us, 3000us}) {
    const auto start = std::chrono::steady_clock::now();
    timer.start(delay);
    loop.run();
    EXPECT_GE(std::chrono::steady_clock::now() - start, delay);
    EXPECT_FALSE(timer.running());
  }
}

TEST(Timer, OneThatKeepsRestartingItselfLetsInputIn) {
  Loop loop;
  int rounds = 0;
  Timer timer(loop, [&] {
    if (++rounds == 3) loop.post([&] { loop.stop(); });
    timer.start(0s);
  });
  timer.start(0s);
  loop.run();
  EXPECT_EQ(rounds, 3);
}

TEST(Timer, MayBeDestroyedByItsCallbackAndIsSilentOnceStopped) {
  Loop loop;
  bool fired = false;
  Timer stopped(loop, [&] { fired = true; });
  stopped.start(1ms);
  stopped.stop();
  std::optional<Timer> last;
  last.emplace(loop, [&] {
    last.reset();
    loop.stop();
  });
  last->start(3ms);
  loop.run();
  EXPECT_FALSE(fired);
}

TEST(Signal, IsHandledOnTheLoop) {
  Loop loop;
  int caught = 0;
  const Signal signal(loop, SIGUSR1, [&] {
    ++caught;
    loop.stop();
  });
  raise(SIGUSR1);
  EXPECT_EQ(caught, 0);
  loop.run();
  EXPECT_EQ(caught, 1);
}

}  // namespace
}  // namespace sluice
