#include "tests/support/stepped_executor.h"

#include <stdexcept>
#include <utility>

namespace sluice::test {

void SteppedExecutor::set_timer(std::optional<Instant> when, Task task) {
  due_ = when;
  on_due_ = std::move(task);
}

void SteppedExecutor::run(Lane lane, Task work, Task done) {
  of(lane).jobs.push_back({std::move(work), std::move(done)});
  ++of(lane).given;
}

bool SteppedExecutor::turn() {
  bool busy = false;
  for (LaneState& lane : lanes_) {
    if (lane.held || lane.jobs.empty()) continue;
    Job job = std::move(lane.jobs.front());
    lane.jobs.pop_front();
    std::exchange(job.work, nullptr)();
    job.done();
    busy = true;
  }
  if (due_ && *due_ <= now_.steady) {
    due_.reset();
    std::exchange(on_due_, nullptr)();
    busy = true;
  }
  busy = busy || !deferred_.empty();
  for (const Task& task : std::exchange(deferred_, {})) task();
  return busy;
}

void SteppedExecutor::run_until_idle() {
  constexpr int turns_max = 1'000'000;
  for (int turns = 0; turn(); ++turns) {
    if (turns == turns_max) throw std::runtime_error("the service never comes to rest");
  }
}

void SteppedExecutor::pass(Duration duration) {
  const Instant end = now_.steady + duration;
  for (run_until_idle(); due_ && *due_ <= end; run_until_idle()) stall(*due_ - now_.steady);
  stall(end - now_.steady);
}

void SteppedExecutor::stall(Duration duration) {
  now_.wall += duration;
  now_.steady += duration;
}

void SteppedExecutor::forget() {
  deferred_.clear();
  set_timer(std::nullopt, nullptr);
  lanes_ = {};
}

}  // namespace sluice::test
