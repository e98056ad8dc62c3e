#include "net/monitor/wait_figures.h"

#include <algorithm>

namespace sluice::monitor {
namespace {

constexpr std::size_t slice_local_queues_max = 1000;

}  // namespace

bool WaitFigures::gather_slice(const service::Meter& meter) {
  if (!next_) return true;
  const auto& all = meter.waits().by_local_queue();
  auto at = all.lower_bound(*next_);
  for (std::size_t left = slice_local_queues_max; at != all.end() && left > 0; ++at, --left) {
    add(meter, at->first, at->second);
  }
  next_ = at != all.end() ? std::optional(at->first) : std::nullopt;
  return !next_;
}

void WaitFigures::add(const service::Meter& meter, const Key& local_queue,
                      const service::QueueWaits& waits) {
  const auto found = meter.queues().find(local_queue);
  const Object* const local = found != meter.queues().end() ? found->second.object.get() : nullptr;
  const Text name = local != nullptr ? local->spec_as<LocalQueueSpec>().cluster_queue : Text();
  if (!meter.queues().contains({Kind::ClusterQueue, {}, name})) {
    without_queue_[local_queue.ns] += waits.units;
    return;
  }
  // The units of a stopped local queue do not count as pending.
  if (local == nullptr || local->status_as<QueueStatus>().pending_workloads == 0) return;
  ClusterQueueWaits& sum = cluster_queues_[name];
  sum.exceptions.active += waits.exceptions.active;
  sum.exceptions.inadmissible += waits.exceptions.inadmissible;
  if (const auto oldest = waits.oldest())
    sum.oldest = std::min(*oldest, sum.oldest.value_or(*oldest));
}

ClusterQueueWaits WaitFigures::of_cluster_queue(const Text& name) const {
  const auto found = cluster_queues_.find(name);
  return found != cluster_queues_.end() ? found->second : ClusterQueueWaits();
}

}  // namespace sluice::monitor
