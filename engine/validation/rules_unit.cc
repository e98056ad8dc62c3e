#include <fmt/core.h>

#include <algorithm>

#include "engine/model/limits.h"
#include "engine/validation/rules.h"

namespace sluice::validation {
namespace {

void inspect_template(const Inspector& at, const PodTemplate& pod) {
  if (!pod.json.is_on_disk()) at.text(pod.json);
  // The sum over the containers has no path of its own.
  at["requests"].each_entry(pod.requests, syntax::qualified_name,
                            [](const Inspector& entry, const ResourceDecimal& request) {
                              entry.require(request.value.nanos >= 0, "must be 0 or more");
                              entry.require(request.name != "pods",
                                            "cannot be requested: pods are counted by count");
                            });
  if (pod.placement) inspect_placement(at["spec"], *pod.placement);
}

void inspect_topology_request(const Inspector& at, const TopologyRequest& request) {
  at["podIndexLabel"].shaped_if_set(request.pod_index_label, syntax::qualified_name);
  at["subGroupIndexLabel"].shaped_if_set(request.sub_group_index_label, syntax::qualified_name);
  at["subGroupCount"].at_least(request.sub_group_count, 0);
}

void inspect_pod_sets(const Inspector& at, const List<PodSet>& pod_sets) {
  at.each_named(pod_sets, 1, limits::pod_sets_max, syntax::dns_label,
                [&](const Inspector& item, const PodSet& pod_set) {
                  item["count"].at_least(pod_set.count, 0);
                  if (pod_set.min_count) {
                    item["minCount"].require(
                        *pod_set.min_count >= 1 && *pod_set.min_count <= pod_set.count,
                        "must be from 1 to the pod set's count");
                  }
                  inspect_template(item["template"], pod_set.pod);
                  if (pod_set.topology_request) {
                    inspect_topology_request(item["topologyRequest"], *pod_set.topology_request);
                  }
                });
}

// Calls `rule(inspector, element, pod set)` for the elements of a list that is keyed by pod set.
template <class T, class Rule>
void each_of_pod_sets(const Inspector& at, const List<T>& list, const UnitSpec& spec, Rule rule) {
  at.each_named(
      list, 0, limits::pod_sets_max, syntax::dns_label,
      [&](const Inspector& item, const T& element) {
        if (const PodSet* pod_set = find_named(spec.pod_sets, element.name)) {
          rule(item, element, *pod_set);
        } else {
          item["name"].refuse(quote(element.name) + " must be one of the unit's pod sets");
        }
      });
}

void inspect_amount(const Inspector& at, const ResourceAmount& entry) {
  at.at_least(entry.amount, 0);
}

void inspect_assignment(const Inspector& at, const PodSetAssignment& assignment,
                        const PodSet& pod_set) {
  at["count"].at_least(assignment.count, 0);
  at["flavors"].each_entry(assignment.flavors, syntax::qualified_name,
                           [](const Inspector& entry, const Label& flavor) {
                             entry.shaped(flavor.value, syntax::subdomain);
                           });
  const std::int32_t pods = assignment.count.value_or(pod_set.count);
  at["resourceUsage"].each_entry(
      assignment.resource_usage, syntax::qualified_name,
      [&](const Inspector& entry, const ResourceAmount& usage) {
        inspect_amount(entry, usage);
        if (pods > 0 && usage.amount != unlimited && usage.amount % pods != 0) {
          entry.refuse(fmt::format("must divide evenly among the {} pods", pods));
        }
      });
}

void inspect_admission(const Inspector& at, const Admission& admission, const UnitSpec& spec) {
  at["clusterQueue"].shaped(admission.cluster_queue, syntax::subdomain);
  const Inspector assignments = at["podSetAssignments"];
  assignments.require(admission.pod_set_assignments.size() == spec.pod_sets.size(),
                      "must have one entry for each pod set");
  each_of_pod_sets(assignments, admission.pod_set_assignments, spec, inspect_assignment);
}

void inspect_pod_set_update(const Inspector& at, const PodSetUpdate& update,
                            const PodSet& /*pod_set*/) {
  inspect_labels(at["labels"], update.labels);
  inspect_annotations(at["annotations"], update.annotations);
  inspect_labels(at["nodeSelector"], update.node_selector);
  inspect_tolerations(at["tolerations"], update.tolerations);
}

void inspect_check_state(const Inspector& at, const CheckState& check, const UnitSpec& spec) {
  at["lastTransitionTime"].time(check.last_transition_time);
  at["message"].text(check.message, limits::condition_message_bytes_max);
  at["requeueAfterSeconds"].at_least(check.requeue_after_seconds, 0);
  at["retryCount"].at_least(check.retry_count, 0);
  each_of_pod_sets(at["podSetUpdates"], check.pod_set_updates, spec, inspect_pod_set_update);
}

void inspect_reclaimable(const Inspector& at, const ReclaimablePods& pods, const PodSet& pod_set) {
  if (pods.count >= 0 && pods.count <= pod_set.count) return;
  at["count"].refuse(fmt::format("must be from 0 to the pod set's count, {}", pod_set.count));
}

void inspect_evictions(const Inspector& at, const List<EvictionCount>& evictions) {
  at.count(evictions.size(), 0, limits::eviction_counts_max);
  at.each(evictions, [&](const Inspector& item, const EvictionCount& eviction) {
    constexpr std::size_t reason_bytes_max = 316;
    item["reason"].required_text(eviction.reason, reason_bytes_max);
    item["underlyingCause"].text(eviction.underlying_cause, reason_bytes_max);
    item["count"].at_least(eviction.count, 0);
    const auto same = [&](const EvictionCount& other) {
      return other.reason == eviction.reason && other.underlying_cause == eviction.underlying_cause;
    };
    item.require(std::none_of(evictions.begin(), &eviction, same),
                 "must differ from each other entry in reason or underlyingCause");
  });
}

void inspect_start(const Inspector& at, const StartRule& start) {
  at["delay"].duration(start.delay);
  at["notBefore"].time(start.not_before);
  const Inspector after = at["after"];
  after.count(start.after.size(), 0, limits::dependencies_max);
  after.distinct(start.after);
  after.each(start.after,
             [](const Inspector& item, const Text& name) { item.shaped(name, syntax::subdomain); });
}

void inspect_progress(const Inspector& at, const UnitProgress& progress, const UnitSpec& spec) {
  if (!progress.awaited.empty()) {
    const std::vector<std::size_t> places = awaited_places(progress.awaited);
    at["awaited"].require(spec.start && !places.empty() && places.back() < spec.start->after.size(),
                          "must stand for units of spec.start.after");
  }
  at["delayed"].require(!progress.delayed || spec.start, "requires spec.start");
  at["failedAttempts"].at_least(progress.failed_attempts, 0);
  at["errors"].each(progress.errors, [](const Inspector& item, const FailedAttempt& error) {
    item["time"].time(error.time);
    item["holder"].text(error.holder, name_bytes_max);
    item["message"].text(error.message, limits::condition_message_bytes_max);
  });
}

}  // namespace

void inspect_spec(const Inspector& at, const UnitSpec& spec) {
  inspect_pod_sets(at["podSets"], spec.pod_sets);
  at["queueName"].shaped_if_set(spec.queue_name, syntax::subdomain);
  if (const PriorityClassRef* ref = spec.priority_class_ref.get()) {
    at["priorityClassRef"]["kind"].require(
        ref->kind == Kind::WorkloadPriorityClass || ref->kind == Kind::PriorityClass,
        "must be WorkloadPriorityClass or PriorityClass");
    at["priorityClassRef"]["name"].shaped(ref->name, syntax::subdomain);
  }
  at["maximumExecutionTimeSeconds"].at_least(spec.maximum_execution_time_seconds, 1);
  if (spec.claim_policy) {
    at["claimPolicy"]["maxAttempts"].at_least(spec.claim_policy->max_attempts, 1);
    at["claimPolicy"]["backoff"].duration(spec.claim_policy->backoff);
  }
  if (spec.start) inspect_start(at["start"], *spec.start);
}

void inspect_status(const Inspector& at, const UnitSpec& spec, const UnitStatus& status) {
  if (status.admission) {
    inspect_admission(at["admission"], *status.admission, spec);
  } else {
    at["admission"].require(!is_true(status.conditions, condition::quota_reserved),
                            "is required while QuotaReserved is True");
  }
  at["admissionChecks"].each_named(status.admission_checks, 0, queue_checks_max, syntax::subdomain,
                                   [&](const Inspector& item, const CheckState& check) {
                                     inspect_check_state(item, check, spec);
                                   });
  each_of_pod_sets(at["reclaimablePods"], status.reclaimable_pods, spec, inspect_reclaimable);
  if (status.requeue_state) {
    at["requeueState"]["count"].at_least(status.requeue_state->count, 0);
    at["requeueState"]["requeueAt"].time(status.requeue_state->requeue_at);
  }
  at["resourceRequests"].each_named(
      status.resource_requests, 0, limits::pod_sets_max, syntax::dns_label,
      [](const Inspector& item, const PodSetRequest& request) {
        item["resources"].each_entry(request.resources, syntax::qualified_name, inspect_amount);
      });
  inspect_evictions(at["schedulingStats"]["evictions"], status.evictions);
  at["accumulatedPastExecutionTimeSeconds"].at_least(status.accumulated_past_execution_time_seconds,
                                                     0);
  if (status.progress) inspect_progress(at["progress"], *status.progress, spec);
  if (status.claim) {
    at["claim"]["holder"].text(status.claim->holder, name_bytes_max);
    at["claim"]["lease"].positive_duration(status.claim->lease);
  }
}

}  // namespace sluice::validation
