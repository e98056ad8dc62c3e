#include "tools/serve/loop_executor.h"

#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "net/service/workers.h"

namespace sluice::test {
namespace {

TEST(LoopExecutor, ATaskThatKeepsDeferringItselfStarvesNeitherTimerNorWork) {
  Loop loop;
  LoopExecutor executor(loop);
  const Task again = [&] { executor.defer(again); };
  executor.defer(again);

  const Instant due = executor.now().steady + std::chrono::milliseconds(2);
  std::thread::id worker;
  executor.set_timer(due, [&] {
    EXPECT_GE(executor.now().steady, due);
    executor.run(
        Lane::Read, [&] { worker = std::this_thread::get_id(); }, [&] { loop.stop(); });
  });
  loop.run();
  EXPECT_NE(worker, std::this_thread::get_id());
}

TEST(LoopExecutor, ALaneKeepsItsOrderAndHoldsUpNoOther) {
  Loop loop;
  LoopExecutor executor(loop);
  std::promise<void> gate;
  std::string order;
  executor.run(
      Lane::Backup, [&] { gate.get_future().wait(); }, [&] { order += "b"; });
  executor.run(
      Lane::Backup, [] {}, [&] { loop.stop(); });
  executor.run(
      Lane::Commit, [] {},
      [&] {
        order += "c";
        gate.set_value();
      });
  loop.run();
  EXPECT_EQ(order, "cb");
}

// Eight pieces of work write to memory that the last task reads and frees, as it does the store.
TEST(Workers, NothingIsUsedOrFreedUntilAllHaveFinishedThoughOneIsHeldAndOneFails) {
  for (const bool one_fails : {false, true}) {
    Loop loop;
    LoopExecutor executor(loop);
    service::Workers workers(executor, nullptr);
    auto squares = std::make_unique<std::array<int, 8>>();
    std::promise<void> gate;
    int finished = 0;
    for (int index = 0; index < 8; ++index) {
      const bool is_held = index == 7;
      const auto work = [&, index, is_held, &square = squares->at(index)]() -> Result<> {
        if (one_fails && index == 0) return fail(Code::Io, "early");
        if (is_held) gate.get_future().wait();
        square = index * index;
        return {};
      };
      workers.run<void>(static_cast<Lane>(index % lane_count), work, [&](const Result<>&) {
        if (++finished == 7) executor.defer([&] { gate.set_value(); });
      });
    }
    workers.wind_down([&] {
      EXPECT_EQ(finished, 8);
      EXPECT_EQ(*std::exchange(squares, nullptr), (std::array{0, 1, 4, 9, 16, 25, 36, 49}));
      loop.stop();
    });
    loop.run();
    EXPECT_EQ(squares, nullptr);
  }
}

}  // namespace
}  // namespace sluice::test
