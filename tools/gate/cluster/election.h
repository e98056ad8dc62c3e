#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "tools/gate/cluster/client.h"

namespace sluice::gate::cluster {

struct ElectionOptions {
  std::string space;
  std::string name;      // Of the Lease.
  std::string identity;  // No other running candidate has it.
  std::chrono::seconds lease{};
};

// Stands for leader, through a Lease of the cluster, on a thread of its own. A lease has run out
// when it has not changed for its duration by our own clock, so no two clocks need agree. A leader
// that cannot renew stops leading a quarter of the lease before that, and stands again.
class Election {
 public:
  Election(Connection connection, ElectionOptions options);
  // Destroying it gives the lease up, so that another takes over at once.

  bool leading() const;
  bool wait_to_lead(const std::stop_token& stop) const;  // False if stopped first.

 private:
  using Clock = std::chrono::steady_clock;

  void stand(const std::stop_token& stop);
  Result<bool> try_to_hold(Client& client);
  void resign();
  void lead_until(Clock::time_point end);

  const Connection connection_;
  const ElectionOptions options_;
  Text seen_version_;
  Clock::time_point seen_at_;

  mutable std::mutex mutex_;
  mutable std::condition_variable_any elected_;
  Clock::time_point leading_until_;
  std::jthread thread_;
};

}  // namespace sluice::gate::cluster
