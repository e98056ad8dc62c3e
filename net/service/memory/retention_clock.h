#pragma once

#include <algorithm>
#include <optional>

#include "engine/model/time.h"

namespace sluice::service {

// The wall clock by which finished units on disk expire. They have no timers, so after a jump
// forward it keeps to the monotonic clock until all that finished before the jump have expired.
class RetentionClock {
 public:
  Now read(Now now, Duration retention) {
    const Timestamp steady_wall = base_ ? base_->wall + (now.steady - base_->steady) : now.wall;
    if (now.wall - steady_wall > drift_max) {
      if (!jumped_at_) jumped_at_ = now.steady;
      if (now.steady - *jumped_at_ < retention) return {.wall = steady_wall, .steady = now.steady};
    }
    jumped_at_.reset();
    base_ = now;
    return now;
  }

  // Until the clock shows `due`, or may have to be read again.
  Duration left_until(Timestamp due, Now now, Duration retention) {
    const Duration left = due - read(now, retention).wall;
    return jumped_at_ ? std::min(left, *jumped_at_ + retention - now.steady) : left;
  }

 private:
  static constexpr Duration drift_max = std::chrono::seconds(1);

  std::optional<Now> base_;
  std::optional<Instant> jumped_at_;
};

}  // namespace sluice::service
