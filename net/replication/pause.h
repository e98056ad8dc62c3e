#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "engine/model/time.h"

namespace sluice::replication {

// Sleeps for that long, or until a stop is requested.
inline void pause(Duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
}

}  // namespace sluice::replication
