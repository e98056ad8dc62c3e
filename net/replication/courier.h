#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "engine/model/time.h"
#include "net/loop/loop.h"

namespace sluice::replication {

// Takes a thread's tasks to the loop. Stopping must be asked for on the loop; no task runs after
// it.
class Courier {
 public:
  using Task = std::function<void()>;

  Courier(Loop& loop, std::stop_token stop) : loop_(loop), stop_(std::move(stop)) {}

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
    struct Flag {
      std::mutex mutex;
      std::condition_variable_any raised;
      bool is_up = false;
    };
    const auto flag = std::make_shared<Flag>();
    post([flag, task = std::move(task)] {
      task([flag] {
        const std::scoped_lock guard(flag->mutex);
        flag->is_up = true;
        flag->raised.notify_all();
      });
    });
    std::unique_lock guard(flag->mutex);
    const auto is_up = [&] { return flag->is_up; };
    if (on_late && !flag->raised.wait_for(guard, stop_, timeout, is_up)) {
      guard.unlock();
      on_late();
      guard.lock();
    }
    flag->raised.wait(guard, stop_, is_up);
  }

 private:
  Loop& loop_;
  std::stop_token stop_;
};

}  // namespace sluice::replication
