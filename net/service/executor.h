#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "engine/model/time.h"

namespace sluice {

using Task = std::function<void()>;

// Each lane runs its work one piece at a time, in order, and beside the other lanes.
enum class Lane : std::uint8_t { Commit, Maintenance, Read, Backup, Forecast };
inline constexpr std::size_t lane_count = 5;

// All that the service knows of time and threads. A simulation may run everything on one thread.
// Every call is made on the loop, and none runs a task before it returns.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  virtual Now now() = 0;  // The work of a lane may call this one too.

  // Runs `task` on the loop after the input of this turn has been handled. What a deferred task
  // defers runs in the next turn, after the loop has looked for input without waiting.
  virtual void defer(Task task) = 0;

  // Runs `task` on the loop at `when` or later. It replaces the earlier timer; there is only one.
  virtual void set_timer(std::optional<Instant> when, Task task) = 0;

  // Runs `work` off the loop and destroys it there; then runs `done` on the loop.
  virtual void run(Lane lane, Task work, Task done) = 0;
};

}  // namespace sluice
