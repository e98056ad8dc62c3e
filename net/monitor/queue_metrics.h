#pragma once

#include <cstddef>
#include <optional>

#include "net/monitor/cohort_figures.h"
#include "net/monitor/exposition/exposition.h"
#include "net/monitor/wait_figures.h"
#include "net/protocol/api.h"
#include "net/service/stats/meter.h"

namespace sluice::monitor {

// The metrics of every queue and cohort, a slice at a time. They may come and go between slices.
class QueueMetrics {
 public:
  QueueMetrics(api::ServerRole role, Timestamp now) : role_(role), now_(now) {}

  // Does a millisecond's work or so, and may add nothing. Returns whether that was the last.
  bool write_slice(const service::Meter& meter, Exposition& out);

 private:
  api::ServerRole role_;
  Timestamp now_;
  CohortFigures figures_;
  WaitFigures waits_;
  bool has_figures_ = false;
  std::size_t family_ = 0;
  std::optional<Key> next_;  // Set once the family has begun.
};

}  // namespace sluice::monitor
