#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "tools/gate/cluster/client.h"
#include "tools/gate/jobs/pass.h"

namespace sluice::gate {

// Adds a routine copy of each for the unit, which `kubectl describe workload` then shows.
void copy_events_to_unit(std::vector<JobEvent>& events, const Object& unit);

// Writes Events to the cluster on a thread of its own, so that no job waits for one. It leaves out
// those that an object got last time, also from an earlier run. Any thread may use it.
class Recorder {
 public:
  explicit Recorder(cluster::Connection connection);

  void record(std::vector<JobEvent> events);  // Those of one step.
  void forget(const Text& uid);               // The object has gone.
  void flush(Duration time_max);

  std::uint64_t written() const { return written_; }
  std::uint64_t dropped() const { return dropped_; }

 private:
  using Digests = std::vector<std::size_t>;

  void run(const std::stop_token& stop);
  void recall(cluster::Client& api);
  void write(cluster::Client& api, const JobEvent& event, const std::stop_token& stop);

  const cluster::Connection connection_;
  std::atomic<std::uint64_t> written_ = 0;
  std::atomic<std::uint64_t> dropped_ = 0;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<JobEvent> waiting_;          // With the one that is being written.
  std::map<Text, Digests> last_;          // By the object's uid.
  std::map<Text, std::size_t> recalled_;  // Likewise; only the thread's.
  std::jthread thread_;
};

}  // namespace sluice::gate
