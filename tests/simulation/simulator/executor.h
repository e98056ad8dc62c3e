#pragma once

#include <array>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "tests/simulation/simulator/background_work.h"
#include "tests/simulation/simulator/context.h"

namespace sluice::test {

// The loop, the lanes and RocksDB's background work on one thread, in an order that the seed
// decides. A job and the task that follows it are separate steps, so anything may come between
// them.
class RandomExecutor final : public Executor {
 public:
  RandomExecutor(Context& context, BackgroundWork& background, std::function<void(Lane)> before_job)
      : context_(context), background_(background), before_job_(std::move(before_job)) {}

  Now now() override { return now_; }
  void defer(Task task) override { deferred_.push_back(std::move(task)); }
  void set_timer(std::optional<Instant> when, Task task) override;
  void run(Lane lane, Task work, Task done) override;

  bool step();  // False if there was nothing to do.
  // Moves the clock and runs nothing. It stops early at the timer, unless the process is `frozen`.
  void pass(Duration duration, bool frozen = false);
  void slow_down(std::optional<Lane> lane) { slow_lane_ = lane; }
  void forget();  // Drops every task, as a crash does.

 private:
  struct Job {
    Task work;
    Task done;
  };

  void work_on(Lane lane);

  Context& context_;
  BackgroundWork& background_;
  std::function<void(Lane)> before_job_;

  Now now_{Timestamp(std::chrono::years(56)), Instant(std::chrono::hours(1))};
  std::optional<Instant> due_;
  Task on_due_;
  std::vector<Task> deferred_;
  std::array<std::deque<Job>, lane_count> lanes_;
  std::deque<Task> finished_;
  std::optional<Lane> slow_lane_;
};

}  // namespace sluice::test
