#include "net/monitor/queue_metrics.h"

#include <algorithm>
#include <array>
#include <limits>

#include "engine/model/annotations.h"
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

// What the metrics of a queue or a cohort are written from, and to.
struct Scope {
  const service::Meter& meter;
  const CohortFigures& figures;
  const WaitFigures& waits;
  Timestamp now;
  Exposition& out;
};

// ---- Queues

const Text& name_of(const MeteredQueue& queue) { return queue.object->key().name; }
const Text& cohort_of(const MeteredQueue& queue) {
  return queue.object->spec_as<ClusterQueueSpec>().cohort_name;
}
const QueueStatus& counters_of(const MeteredQueue& queue) {
  return queue.object->status_as<QueueStatus>();
}
bool is_active(const MeteredQueue& queue) {
  return is_true(counters_of(queue).conditions, condition::active);
}

bool asks_for_backfill(const ObjectPtr& object) {
  return object && find_label(object->metadata().annotations, annotation::backfill) != nullptr;
}

// Under backfill the queueing strategy has no effect.
bool is_strict(const MeteredQueue& queue, const service::Meter& meter) {
  const auto& spec = queue.object->spec_as<ClusterQueueSpec>();
  if (spec.queueing_strategy != QueueingStrategy::StrictFIFO || asks_for_backfill(queue.object)) {
    return false;
  }
  const auto found = meter.cohorts().find(spec.cohort_name);
  const service::MeteredCohort* cohort = found != meter.cohorts().end() ? &found->second : nullptr;
  // The count ends a cycle of cohorts.
  for (std::size_t left = meter.cohorts().size(); cohort != nullptr && left > 0; --left) {
    if (asks_for_backfill(cohort->object)) return false;
    cohort = cohort->parent;
  }
  return true;
}

// How many of `pending` units Kueue would call active. The exceptions are a moment newer.
std::int64_t active_among(std::int64_t pending, const service::PendingExceptions& exceptions,
                          const MeteredQueue* cluster_queue, const service::Meter& meter) {
  if (cluster_queue == nullptr || !is_active(*cluster_queue)) return 0;
  return std::clamp<std::int64_t>(
      is_strict(*cluster_queue, meter) ? pending - exceptions.inadmissible : exceptions.active, 0,
      pending);
}

const MeteredQueue* find_queue(const service::Meter& meter, const Key& key) {
  const auto found = meter.queues().find(key);
  return found != meter.queues().end() ? &found->second : nullptr;
}

// Null if it does not exist.
const MeteredQueue* cluster_queue_of(const service::Meter& meter, const MeteredQueue& local) {
  return find_queue(
      meter, {Kind::ClusterQueue, {}, local.object->spec_as<LocalQueueSpec>().cluster_queue});
}

void write_pending(const MeteredQueue& queue, const Scope& scope) {
  const std::int64_t pending = counters_of(queue).pending_workloads;
  const std::int64_t active = active_among(
      pending, scope.waits.of_cluster_queue(name_of(queue)).exceptions, &queue, scope.meter);
  scope.out.add(active, {{"cluster_queue", name_of(queue)}, {"status", "active"}});
  scope.out.add(pending - active, {{"cluster_queue", name_of(queue)}, {"status", "inadmissible"}});
}

void write_local_pending(const MeteredQueue& queue, const Scope& scope) {
  const Key& key = queue.object->key();
  const std::int64_t pending = counters_of(queue).pending_workloads;
  const auto& all = scope.meter.waits().by_local_queue();
  const auto found = all.find(key);
  const std::int64_t active = active_among(
      pending, found != all.end() ? found->second.exceptions : service::PendingExceptions(),
      cluster_queue_of(scope.meter, queue), scope.meter);
  scope.out.add(active, {{"name", key.name}, {"namespace", key.ns}, {"status", "active"}});
  scope.out.add(pending - active,
                {{"name", key.name}, {"namespace", key.ns}, {"status", "inadmissible"}});
}

void write_longest_wait(const MeteredQueue& queue, const Scope& scope) {
  const Timestamp since = scope.waits.of_cluster_queue(name_of(queue)).oldest.value_or(scope.now);
  scope.out.add(service::to_seconds(std::max(scope.now - since, Duration::zero())),
                {{"cluster_queue", name_of(queue)}});
}

template <std::int32_t QueueStatus::*Count>
void write_count(const MeteredQueue& queue, const Scope& scope) {
  const Key& key = queue.object->key();
  if (key.kind == Kind::ClusterQueue) {
    scope.out.add(counters_of(queue).*Count, {{"cluster_queue", key.name}});
  } else {
    scope.out.add(counters_of(queue).*Count, {{"name", key.name}, {"namespace", key.ns}});
  }
}

template <auto Figure>
void write_tally(const MeteredQueue& queue, const Scope& scope) {
  for (const auto& [priority_class, tally] : queue.tallies) {
    scope.out.add(tally.*Figure,
                  {{"cluster_queue", name_of(queue)}, {"priority_class", priority_class}});
  }
}

void write_evictions(const MeteredQueue& queue, const Scope& scope) {
  for (const auto& [priority_class, tally] : queue.tallies) {
    for (const auto& [reason, count] : tally.evicted) {
      scope.out.add(count, {{"cluster_queue", name_of(queue)},
                            {"reason", reason},
                            {"priority_class", priority_class}});
    }
  }
}

void write_activity(const MeteredQueue& queue, const Scope& scope) {
  std::string_view current = is_active(queue) ? "active" : "pending";
  if (queue.object->metadata().deletion_time) current = "terminating";
  for (const std::string_view status : {"pending", "active", "terminating"}) {
    scope.out.add(status == current, {{"cluster_queue", name_of(queue)}, {"status", status}});
  }
}

void write_queue_info(const MeteredQueue& queue, const Scope& scope) {
  const auto cohort = scope.figures.cohorts().find(cohort_of(queue));
  const Text root = cohort != scope.figures.cohorts().end() ? cohort->second.root : Text();
  scope.out.add(1, {{"cluster_queue", name_of(queue)},
                    {"parent_cohort", cohort_of(queue)},
                    {"root_cohort", root}});
}

// A status has a share only while fair sharing is on.
void write_share(const MeteredQueue& queue, const Scope& scope) {
  if (!counters_of(queue).fair_sharing) return;
  scope.out.add(scope.figures.weighted_share(queue.object->key()),
                {{"cluster_queue", name_of(queue)}, {"cohort", cohort_of(queue)}});
}

void write_amount(const MeteredQueue& queue, const Text& flavor, const Text& resource,
                  double amount, Exposition& out) {
  out.add(amount, {{"cohort", cohort_of(queue)},
                   {"cluster_queue", name_of(queue)},
                   {"flavor", flavor},
                   {"resource", resource}});
}

template <List<FlavorUsage> QueueStatus::*Table>
void write_usage(const MeteredQueue& queue, const Scope& scope) {
  for (const FlavorUsage& flavor : counters_of(queue).*Table) {
    for (const ResourceUsage& used : flavor.resources) {
      write_amount(queue, flavor.name, used.name, to_double(to_decimal(used.name, used.total)),
                   scope.out);
    }
  }
}

template <auto Limit>
void write_quota(const MeteredQueue& queue, const Scope& scope) {
  for (const ResourceGroup& group : queue.object->spec_as<ClusterQueueSpec>().resource_groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      for (const ResourceQuota& quota : flavor.resources) {
        const std::optional<Quantity> limit = quota.*Limit;
        const double amount =
            limit ? to_double(limit->value()) : std::numeric_limits<double>::infinity();
        write_amount(queue, flavor.name, quota.name, amount, scope.out);
      }
    }
  }
}

struct QueueFamily {
  Family family;
  void (*write)(const MeteredQueue&, const Scope&);
  Kind kind = Kind::ClusterQueue;
};

constexpr auto queue_families = std::to_array<QueueFamily>({
    {{"kueue_pending_workloads", "gauge", "Units that wait for quota."}, write_pending},
    {{"sluice_longest_wait_seconds", "gauge", "How long the oldest of them has waited so far."},
     write_longest_wait},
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
    {{"sluice_failed_units_total", "counter", "Units that have finished without success."},
     write_tally<&QueueTally::failed>},
    {{"sluice_failed_attempts_total", "counter", "Attempts that failed or lost their lease."},
     write_tally<&QueueTally::failed_attempts>},
    {{"kueue_evicted_workloads_total", "counter", "Evictions."}, write_evictions},
    {{"kueue_admission_wait_time_seconds", "histogram",
      "From a unit's creation, or its return to the queue, to its admission."},
     write_tally<&QueueTally::wait_seconds>},
    {{"kueue_cluster_queue_status", "gauge", "1 for the status that the queue has."},
     write_activity},
    {{"kueue_cluster_queue_info", "gauge", "Always 1."}, write_queue_info},
    {{"kueue_cluster_queue_weighted_share", "gauge", "What fair sharing orders the queue by."},
     write_share},
    {{"kueue_cluster_queue_resource_reservation", "gauge", "Quota that is reserved."},
     write_usage<&QueueStatus::flavors_reservation>},
    {{"kueue_cluster_queue_resource_usage", "gauge", "Quota that admitted units use."},
     write_usage<&QueueStatus::flavors_usage>},
    {{"kueue_cluster_queue_nominal_quota", "gauge", "The queue's own quota."},
     write_quota<&ResourceQuota::nominal_quota>},
    {{"kueue_cluster_queue_borrowing_limit", "gauge", "The most that it may borrow."},
     write_quota<&ResourceQuota::borrowing_limit>},
    {{"kueue_cluster_queue_lending_limit", "gauge", "The most that it lends."},
     write_quota<&ResourceQuota::lending_limit>},
    {{"kueue_local_queue_pending_workloads", "gauge", "Units that wait for quota."},
     write_local_pending,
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

// ---- Cohorts

void write_cohort_info(const Text& name, const CohortSubtree& cohort, const Scope& scope) {
  scope.out.add(1,
                {{"cohort", name}, {"parent_cohort", cohort.parent}, {"root_cohort", cohort.root}});
}

void write_cohort_share(const Text& name, const CohortSubtree& /*cohort*/, const Scope& scope) {
  const auto found = scope.meter.cohorts().find(name);
  if (found == scope.meter.cohorts().end()) return;
  const ObjectPtr& object = found->second.object;
  if (!object || !object->status_as<CohortStatus>().fair_sharing) return;
  scope.out.add(scope.figures.weighted_share(object->key()), {{"cohort", name}});
}

// Kueue has no series for an amount of 0.
template <Amount SubtreeQuota::*Figure>
void write_subtree_amounts(const Text& name, const CohortSubtree& cohort, const Scope& scope) {
  for (const SubtreeQuota& pair : cohort.quotas) {
    if (pair.*Figure == 0) continue;
    scope.out.add(to_double(to_decimal(pair.resource, pair.*Figure)),
                  {{"cohort", name}, {"flavor", pair.flavor}, {"resource", pair.resource}});
  }
}

void write_subtree_units(const Text& name, const CohortSubtree& cohort, const Scope& scope) {
  scope.out.add(cohort.admitted_units, {{"cohort", name}});
}

void write_subtree_admissions(const Text& name, const CohortSubtree& /*cohort*/,
                              const Scope& scope) {
  const auto found = scope.meter.cohorts().find(name);
  if (found == scope.meter.cohorts().end()) return;
  for (const auto& [priority_class, count] : found->second.admitted) {
    scope.out.add(count, {{"cohort", name}, {"priority_class", priority_class}});
  }
}

struct CohortFamily {
  Family family;
  void (*write)(const Text& name, const CohortSubtree&, const Scope&);
};

constexpr auto cohort_families = std::to_array<CohortFamily>({
    {{"kueue_cohort_info", "gauge", "Always 1."}, write_cohort_info},
    {{"kueue_cohort_weighted_share", "gauge", "What fair sharing orders the cohort by."},
     write_cohort_share},
    {{"kueue_cohort_subtree_quota", "gauge", "Its own quota and what its members lend to it."},
     write_subtree_amounts<&SubtreeQuota::quota>},
    {{"kueue_cohort_subtree_resource_reservations", "gauge", "Quota that is reserved below it."},
     write_subtree_amounts<&SubtreeQuota::reserved>},
    {{"kueue_cohort_subtree_admitted_active_workloads", "gauge",
      "Units below it that are admitted and not finished."},
     write_subtree_units},
    {{"kueue_cohort_subtree_admitted_workloads_total", "counter", "Admissions below it."},
     write_subtree_admissions},
});

}  // namespace

bool QueueMetrics::write_slice(const service::Meter& meter, Exposition& out) {
  if (!has_figures_) {
    has_figures_ = waits_.gather_slice(meter) && figures_.gather_slice(meter);
    return false;
  }
  const Scope scope{meter, figures_, waits_, now_, out};
  const Exposition::MetricLabel role{"replica_role", role_name(role_)};
  std::size_t visited = 0;
  const auto pauses_at = [&](const Key& key) {
    const bool is_full = out.size() >= slice_bytes_max || ++visited > slice_queues_max;
    if (is_full) next_ = key;
    return is_full;
  };
  for (; family_ < queue_families.size(); ++family_, next_.reset()) {
    const auto& [family, write, kind] = queue_families[family_];
    if (!next_) out.begin(family, role);
    for (auto at = meter.queues().lower_bound(next_.value_or(Key{kind}));
         at != meter.queues().end() && at->first.kind == kind; ++at) {
      if (pauses_at(at->first)) return false;
      write(at->second, scope);
    }
  }
  for (; family_ < queue_families.size() + cohort_families.size(); ++family_, next_.reset()) {
    const auto& [family, write] = cohort_families[family_ - queue_families.size()];
    if (!next_) out.begin(family, role);
    for (auto at = figures_.cohorts().lower_bound(next_ ? next_->name : Text());
         at != figures_.cohorts().end(); ++at) {
      if (pauses_at({Kind::Cohort, {}, at->first})) return false;
      write(at->first, at->second, scope);
    }
  }
  if (!next_) {
    out.begin({"sluice_units_without_queue", "gauge", "Units that wait for a missing queue."},
              role);
  }
  for (auto at = waits_.without_queue().lower_bound(next_ ? next_->name : Text());
       at != waits_.without_queue().end(); ++at) {
    if (pauses_at({Kind::Namespace, {}, at->first})) return false;
    out.add(at->second, {{"namespace", at->first}});
  }
  return true;
}

}  // namespace sluice::monitor
