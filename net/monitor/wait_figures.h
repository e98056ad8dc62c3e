#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "net/service/stats/meter.h"

namespace sluice::monitor {

struct ClusterQueueWaits {
  service::PendingExceptions exceptions;
  std::optional<Timestamp> oldest;
};

// The waiting units, summed over the local queues. Its work follows their number, not the units'.
class WaitFigures {
 public:
  // Sums some more local queues. Returns whether those were the last.
  bool gather_slice(const service::Meter& meter);

  ClusterQueueWaits of_cluster_queue(const Text& name) const;
  // By namespace, the units whose local queue is missing or leads to a missing cluster queue.
  const std::map<Text, std::int64_t>& without_queue() const { return without_queue_; }

 private:
  void add(const service::Meter& meter, const Key& local_queue, const service::QueueWaits& waits);

  std::optional<Key> next_ = Key{Kind::LocalQueue};  // Empty after the last.
  std::map<Text, ClusterQueueWaits> cluster_queues_;
  std::map<Text, std::int64_t> without_queue_;
};

}  // namespace sluice::monitor
