#include "tests/simulation/simulator/executor.h"

#include <algorithm>
#include <utility>

namespace sluice::test {

void RandomExecutor::set_timer(std::optional<Instant> when, Task task) {
  due_ = when;
  on_due_ = std::move(task);
}

void RandomExecutor::run(Lane lane, Task work, Task done) {
  lanes_[static_cast<std::size_t>(lane)].push_back({std::move(work), std::move(done)});
}

bool RandomExecutor::step() {
  std::vector<Task> choices;
  if (!deferred_.empty()) {
    choices.emplace_back([&] {
      for (const Task& task : std::exchange(deferred_, {})) task();
    });
  }
  if (!finished_.empty()) {
    choices.emplace_back([&] {
      const Task done = std::move(finished_.front());
      finished_.pop_front();
      context_.wiring.finish_job(done);
    });
  }
  if (due_ && *due_ <= now_.steady) {
    choices.emplace_back([&] {
      due_.reset();
      std::exchange(on_due_, nullptr)();
    });
  }
  if (!background_.empty()) choices.emplace_back([&] { background_.run_one(); });
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    if (!lanes_[lane].empty())
      choices.emplace_back([=, this] { work_on(static_cast<Lane>(lane)); });
  }
  if (choices.empty()) return false;
  context_.rng.pick(choices)();
  return true;
}

void RandomExecutor::work_on(Lane lane) {
  if (lane == slow_lane_ && !context_.rng.one_in(12)) return;
  std::deque<Job>& jobs = lanes_[static_cast<std::size_t>(lane)];
  Job job = std::move(jobs.front());
  jobs.pop_front();
  before_job_(lane);
  std::exchange(job.work, nullptr)();
  finished_.push_back(std::move(job.done));
}

void RandomExecutor::pass(Duration duration, bool frozen) {
  if (due_ && !frozen) duration = std::clamp(*due_ - now_.steady, Duration::zero(), duration);
  now_.wall += duration;
  now_.steady += duration;
}

void RandomExecutor::forget() {
  set_timer(std::nullopt, nullptr);
  deferred_.clear();
  finished_.clear();
  lanes_ = {};
}

}  // namespace sluice::test
