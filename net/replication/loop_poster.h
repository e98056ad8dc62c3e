#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "engine/model/time.h"
#include "net/loop/loop.h"

namespace sluice::replication {

// Posts a thread's tasks to the loop. Stopping must be asked for on the loop; no task runs after
// it.
class LoopPoster {
 public:
  using Task = std::function<void()>;

  LoopPoster(Loop& loop, std::stop_token stop) : loop_(loop), stop_(std::move(stop)) {}

  const std::stop_token& stop() const { return stop_; }

  void post(Task task) const {
    loop_.post([stop = stop_, task = std::move(task)] {
      if (!stop.stop_requested()) task();
    });
  }

  // Waits until `task` has called what it is given, or until the stop. If that takes longer than
  // `timeout`, it calls `on_late` and goes on waiting.
  void await(std::function<void(Task done)> task, Duration timeout = {},
             const Task& on_late = {}) const {
    struct Completion {
      std::mutex mutex;
      std::condition_variable_any changed;
      bool is_done = false;
    };
    const auto completion = std::make_shared<Completion>();
    post([completion, task = std::move(task)] {
      task([completion] {
        const std::scoped_lock guard(completion->mutex);
        completion->is_done = true;
        completion->changed.notify_all();
      });
    });
    std::unique_lock guard(completion->mutex);
    const auto is_done = [&] { return completion->is_done; };
    if (on_late && !completion->changed.wait_for(guard, stop_, timeout, is_done)) {
      guard.unlock();
      on_late();
      guard.lock();
    }
    completion->changed.wait(guard, stop_, is_done);
  }

 private:
  Loop& loop_;
  std::stop_token stop_;
};

}  // namespace sluice::replication
