#include "tools/serve/loop_executor.h"

#include <gtest/gtest.h>

#include <future>
#include <thread>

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

}  // namespace
}  // namespace sluice::test
