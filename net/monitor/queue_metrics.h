#pragma once

#include <cstddef>
#include <optional>

#include "net/monitor/exposition.h"
#include "net/protocol/api.h"
#include "net/service/stats/meter.h"

namespace sluice::monitor {

// The metrics of every queue, a slice at a time. Queues may come and go between slices.
class QueueMetrics {
 public:
  explicit QueueMetrics(api::ServerRole role) : role_(role) {}

  // Adds a fraction of a millisecond's worth. Returns whether that was the last.
  bool write_slice(const service::Meter& meter, Exposition& out);

 private:
  api::ServerRole role_;
  std::size_t family_ = 0;
  std::optional<Key> next_;  // Set once the family has begun.
};

}  // namespace sluice::monitor
