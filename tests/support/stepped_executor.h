#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <optional>
#include <vector>

#include "net/service/executor.h"

namespace sluice::test {

// Runs the loop and every lane on the caller's thread, when told to, by a clock that moves only
// when told to.
class SteppedExecutor final : public Executor {
 public:
  Now now() override { return now_; }
  void defer(Task task) override { deferred_.push_back(std::move(task)); }
  void set_timer(std::optional<Instant> when, Task task) override;
  void run(Lane lane, Task work, Task done) override;

  // One turn of the loop: a job of each lane that is not held, the timer if it is due, and the
  // deferred tasks. False if there was nothing to do.
  bool turn();
  void run_until_idle();
  // Lets time pass, stopping to run whatever falls due.
  void pass(Duration duration);
  // Moves the clock and runs nothing, as when the process is frozen.
  void stall(Duration duration);

  // A held lane starts no job, as when the disk is slow.
  void hold(Lane lane, bool held = true) { of(lane).held = held; }
  std::size_t jobs_given(Lane lane) { return of(lane).given; }
  std::optional<Instant> timer() const { return due_; }

  void forget();  // Drops every task, as a crash does.

 private:
  struct Job {
    Task work;
    Task done;
  };
  struct LaneState {
    std::deque<Job> jobs;
    std::size_t given = 0;
    bool held = false;
  };

  LaneState& of(Lane lane) { return lanes_[static_cast<std::size_t>(lane)]; }

  Now now_{Timestamp(std::chrono::years(56)), Instant(std::chrono::hours(1))};
  std::vector<Task> deferred_;
  std::optional<Instant> due_;
  Task on_due_;
  std::array<LaneState, lane_count> lanes_;
};

}  // namespace sluice::test
