#include "net/monitor/queue_metrics.h"

#include <array>

#include "engine/model/limits.h"

// The names and labels are Kueue's, so that its dashboards and alerts carry over.
namespace sluice::monitor {
namespace {

using service::MeteredQueue;
using service::QueueTally;

constexpr std::size_t slice_bytes_max = 64 * limits::kib;
constexpr std::size_t slice_queues_max = 1000;  // For the families that few queues are in.

std::string_view role_name(api::ServerRole role) {
  if (role == api::ServerRole::Alone) return "standalone";
  return role == api::ServerRole::Leader ? "leader" : "follower";
}

const Text& name_of(const MeteredQueue& queue) { return queue.object->key().name; }
const QueueStatus& counters_of(const MeteredQueue& queue) {
  return queue.object->status_as<QueueStatus>();
}

template <std::int32_t QueueStatus::*Count>
void write_count(const MeteredQueue& queue, Exposition& out) {
  const Key& key = queue.object->key();
  if (key.kind == Kind::ClusterQueue) {
    out.add(counters_of(queue).*Count, {{"cluster_queue", key.name}});
  } else {
    out.add(counters_of(queue).*Count, {{"name", key.name}, {"namespace", key.ns}});
  }
}

template <auto Figure>
void write_tally(const MeteredQueue& queue, Exposition& out) {
  out.add(*queue.tally.*Figure, {{"cluster_queue", name_of(queue)}});
}

void write_evictions(const MeteredQueue& queue, Exposition& out) {
  for (const auto& [reason, count] : queue.tally->evicted) {
    out.add(count, {{"cluster_queue", name_of(queue)}, {"reason", reason}});
  }
}

void write_activity(const MeteredQueue& queue, Exposition& out) {
  std::string_view current =
      is_true(counters_of(queue).conditions, condition::active) ? "active" : "pending";
  if (queue.object->metadata().deletion_time) current = "terminating";
  for (const std::string_view status : {"pending", "active", "terminating"}) {
    out.add(status == current, {{"cluster_queue", name_of(queue)}, {"status", status}});
  }
}

void write_share(const MeteredQueue& queue, Exposition& out) {
  if (const Box<FairSharingStatus>& share = counters_of(queue).fair_sharing) {
    out.add(share->weighted_share, {{"cluster_queue", name_of(queue)}});
  }
}

void write_amount(const MeteredQueue& queue, const Text& flavor, const Text& resource,
                  Decimal amount, Exposition& out) {
  out.add(to_double(amount), {{"cohort", queue.object->spec_as<ClusterQueueSpec>().cohort_name},
                              {"cluster_queue", name_of(queue)},
                              {"flavor", flavor},
                              {"resource", resource}});
}

template <List<FlavorUsage> QueueStatus::*Table>
void write_usage(const MeteredQueue& queue, Exposition& out) {
  for (const FlavorUsage& flavor : counters_of(queue).*Table) {
    for (const ResourceUsage& used : flavor.resources) {
      write_amount(queue, flavor.name, used.name, to_decimal(used.name, used.total), out);
    }
  }
}

template <auto Limit>
void write_quota(const MeteredQueue& queue, Exposition& out) {
  for (const ResourceGroup& group : queue.object->spec_as<ClusterQueueSpec>().resource_groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      for (const ResourceQuota& quota : flavor.resources) {
        const std::optional<Quantity> limit = quota.*Limit;
        if (limit) write_amount(queue, flavor.name, quota.name, limit->value(), out);
      }
    }
  }
}

struct QueueFamily {
  Family family;
  void (*write)(const MeteredQueue&, Exposition&);
  Kind kind = Kind::ClusterQueue;
};

constexpr auto queue_families = std::to_array<QueueFamily>({
    {{"kueue_pending_workloads", "gauge", "Units that wait for quota."},
     write_count<&QueueStatus::pending_workloads>},
    {{"kueue_reserving_active_workloads", "gauge", "Units that hold quota, admitted or not."},
     write_count<&QueueStatus::reserving_workloads>},
    {{"kueue_admitted_active_workloads", "gauge", "Units that are admitted and not finished."},
     write_count<&QueueStatus::admitted_workloads>},
    {{"kueue_quota_reserved_workloads_total", "counter", "Reservations of quota."},
     write_tally<&QueueTally::reserved>},
    {{"kueue_admitted_workloads_total", "counter", "Admissions."},
     write_tally<&QueueTally::admitted>},
    {{"kueue_finished_workloads_total", "counter", "Units that have finished."},
     write_tally<&QueueTally::finished>},
    {{"kueue_evicted_workloads_total", "counter", "Evictions."}, write_evictions},
    {{"kueue_admission_wait_time_seconds", "histogram",
      "From a unit's creation, or its return to the queue, to its admission."},
     write_tally<&QueueTally::wait_seconds>},
    {{"kueue_cluster_queue_status", "gauge", "1 for the status that the queue has."},
     write_activity},
    {{"kueue_cluster_queue_weighted_share", "gauge", "What fair sharing orders the queue by."},
     write_share},
    {{"kueue_cluster_queue_resource_reservation", "gauge", "Quota that is reserved."},
     write_usage<&QueueStatus::flavors_reservation>},
    {{"kueue_cluster_queue_resource_usage", "gauge", "Quota that admitted units use."},
     write_usage<&QueueStatus::flavors_usage>},
    {{"kueue_cluster_queue_nominal_quota", "gauge", "The queue's own quota."},
     write_quota<&ResourceQuota::nominal_quota>},
    {{"kueue_cluster_queue_borrowing_limit", "gauge", "The most that it may borrow, if limited."},
     write_quota<&ResourceQuota::borrowing_limit>},
    {{"kueue_cluster_queue_lending_limit", "gauge", "The most that it lends, if limited."},
     write_quota<&ResourceQuota::lending_limit>},
    {{"kueue_local_queue_pending_workloads", "gauge", "Units that wait for quota."},
     write_count<&QueueStatus::pending_workloads>,
     Kind::LocalQueue},
    {{"kueue_local_queue_reserving_active_workloads", "gauge",
      "Units that hold quota, admitted or not."},
     write_count<&QueueStatus::reserving_workloads>,
     Kind::LocalQueue},
    {{"kueue_local_queue_admitted_active_workloads", "gauge",
      "Units that are admitted and not finished."},
     write_count<&QueueStatus::admitted_workloads>,
     Kind::LocalQueue},
});

}  // namespace

bool QueueMetrics::write_slice(const service::Meter& meter, Exposition& out) {
  std::size_t visited = 0;
  for (; family_ < queue_families.size(); ++family_, next_.reset()) {
    const auto& [family, write, kind] = queue_families[family_];
    if (!next_) out.begin(family, Exposition::MetricLabel{"replica_role", role_name(role_)});
    for (auto entry = meter.queues().lower_bound(next_.value_or(Key{kind}));
         entry != meter.queues().end() && entry->first.kind == kind; ++entry) {
      if (out.size() >= slice_bytes_max || ++visited > slice_queues_max) {
        next_ = entry->first;
        return false;
      }
      write(entry->second, out);
    }
  }
  return true;
}

}  // namespace sluice::monitor
