#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "engine/model/time.h"

namespace sluice::gate::cluster {

// Sleeps, and returns false as soon as a stop is requested.
inline bool pause(const std::stop_token& stop, Duration time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace sluice::gate::cluster
