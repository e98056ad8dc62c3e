#include "engine/admission/requested.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/admission/devices.h"
#include "engine/admission/judge.h"
#include "engine/admission/waiting.h"

namespace sluice {
namespace {

tl::unexpected<Error> refuse(std::string message) {
  return invalid("status.admission", std::move(message));
}

Result<const TreeQueue*> admitting_queue(Books& books, const Object& unit, const Text& named) {
  if (!spec_of(unit).active) return refuse("the unit is deactivated; resume it first");
  if (is_gated(unit)) return refuse("the unit's admission is gated");
  if (books.is_admission_blocked()) return refuse("admission is blocked until all pods are ready");
  ClusterQueueBook* book = books.cluster_queue_of(unit);
  if (const auto why = why_queues_refuse(books, unit, book)) return refuse(why->message.str());
  if (!named.empty() && named != book->name) {
    return invalid("status.admission.clusterQueue",
                   fmt::format("must be {}, where the unit's local queue leads", book->name));
  }
  const TreeQueue& queue = books.forest().in_tree(*book);
  if (!queue.active) return refuse(fmt::format("ClusterQueue {} is inactive", book->name));
  if (!selects_namespace(*book, unit.key().ns, books.objects())) {
    return refuse(fmt::format("ClusterQueue {} does not select the unit's namespace", book->name));
  }
  return &queue;
}

// One assignment for each pod set, in the spec's order, each with its count.
Result<> fill_counts(const Demand& demand, Admission& admission) {
  const List<PodSetAssignment> given = std::exchange(admission.pod_set_assignments, {});
  std::size_t known = 0;
  for (const PodSetDemand& own : demand) {
    const PodSet& pod_set = *own.pod_set;
    const PodSetAssignment* found = find_named(given, pod_set.name);
    known += found != nullptr ? 1 : 0;
    PodSetAssignment assigned = found != nullptr ? *found : PodSetAssignment{.name = pod_set.name};
    const std::int32_t count =
        assigned.count.value_or(assigned.resource_usage.empty() ? own.count : pod_set.count);
    if (count < own.count_min() || count > pod_set.count) {
      return refuse(fmt::format("pod set {} takes from {} to {} pods, not {}", pod_set.name,
                                own.count_min(), pod_set.count, count));
    }
    assigned.count = count;
    admission.pod_set_assignments.push_back(std::move(assigned));
  }
  if (known != given.size()) return refuse("each assignment must name another of the pod sets");
  return {};
}

Result<> fill_usage(const Contender& contender, const Demand& demand, Admission& admission) {
  std::optional<Admission> chosen;
  for (std::size_t i = 0; i < demand.size(); ++i) {
    PodSetAssignment& assigned = admission.pod_set_assignments.edit()[i];
    if (!assigned.resource_usage.empty() || demand[i].pod_set->spot) continue;
    if (!assigned.flavors.empty()) {
      for (const ResourceAmount& request : demand[i].per_pod) {
        const Amount total = saturating_multiply(request.amount, *assigned.count);
        const bool counts =
            contender.queue.place_of(request.name) ||
            (total > 0 && must_be_covered(request.name, contender.books.settings()));
        if (counts) add_to(assigned.resource_usage, request.name, total);
      }
      continue;
    }
    if (!chosen) {
      PassOptions options{.standard = PassOptions::Standard::Fit, .explain = true};
      for (const auto& each : admission.pod_set_assignments) options.counts.push_back(*each.count);
      const Assignment assignment = assign_flavors(contender, demand, options);
      if (assignment.misfit) return refuse(assignment.explanation);
      chosen = to_admission(contender, assignment);
    }
    assigned = chosen->pod_set_assignments[i];
  }
  return {};
}

Result<> check_fit(const Contender& contender, const Admission& admission) {
  for (const PodSetAssignment& assigned : admission.pod_set_assignments) {
    for (const ResourceAmount& used : assigned.resource_usage) {
      if (used.amount == 0 || find_label(assigned.flavors, used.name) != nullptr) continue;
      return refuse(fmt::format("pod set {} has no flavor for {}", assigned.name, used.name));
    }
  }
  for (const auto& [pair, amount] : charge_of(contender.unit, admission)) {
    if (!contender.queue.lists(pair)) {
      return refuse(fmt::format("ClusterQueue {} has no quota for {} in flavor {}",
                                admission.cluster_queue, pair.resource, pair.flavor));
    }
    const Cell& cell = *contender.queue.node->find(pair);
    if (amount != unlimited && fits(cell, amount, UsageKind::Committed)) continue;
    return refuse(fmt::format("does not fit: it needs {} of {} in flavor {}, and {} is unused",
                              format_amount(pair.resource, amount), pair.resource, pair.flavor,
                              format_amount(pair.resource, unused_quota(cell))));
  }
  return {};
}

}  // namespace

Result<Admission> grant_requested(Books& books, const Object& unit, Admission requested) {
  const Result<const TreeQueue*> queue = admitting_queue(books, unit, requested.cluster_queue);
  SLUICE_TRY(queue);
  const Contender contender{books, **queue, unit};
  requested.devices = {};
  requested.cluster_queue = contender.queue.book->name;

  TemporaryUsage own_hold_gone;
  if (const Box<Hold>& hold = status_of(unit).hold) {
    own_hold_gone.remove(contender.queue.needs_of(charge_of(unit, hold->admission)),
                         UsageKind::Committed);
  }
  const Demand demand = demand_of(unit, books.settings().resources);
  SLUICE_TRY(fill_counts(demand, requested));
  SLUICE_TRY(fill_usage(contender, demand, requested));
  SLUICE_TRY(check_fit(contender, requested));
  return with_devices(books, unit, std::move(requested));
}

}  // namespace sluice
