#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/validation/rules.h"

namespace sluice::validation {
namespace {

constexpr std::size_t groups_max = 16;
constexpr std::size_t group_entries_max = 64;  // Resources, and flavors.
constexpr std::size_t group_pairs_max = 512;
constexpr std::size_t queue_entries_max = 256;  // Resources, and flavors, over all groups.

// The resource groups of one cluster queue or cohort.
class GroupRules {
 public:
  GroupRules(Kind kind, bool has_parent)
      : is_queue_(kind == Kind::ClusterQueue), has_parent_(has_parent) {}

  void inspect(const Inspector& at, const List<ResourceGroup>& groups) {
    at.count(groups.size(), 0, groups_max);
    at.each(groups,
            [&](const Inspector& item, const ResourceGroup& group) { inspect_group(item, group); });
    if (is_queue_ && std::max(flavors_.size(), resources_.size()) > queue_entries_max) {
      at.refuse(
          fmt::format("must have at most {0} flavors and {0} resources in all, not {1} and {2}",
                      queue_entries_max, flavors_.size(), resources_.size()));
    }
  }

  bool has_flavor(std::string_view name) const { return flavors_.contains(name); }

 private:
  static void take_name(const Inspector& at, std::set<std::string_view>& taken, const Text& name) {
    if (!taken.insert(name).second) at.refuse(quote(name) + " must appear only once, in one group");
  }

  void inspect_group(const Inspector& at, const ResourceGroup& group) {
    const Inspector covered = at["coveredResources"];
    covered.count(group.covered_resources.size(), 1, group_entries_max);
    covered.each(group.covered_resources, [&](const Inspector& item, const Text& resource) {
      item.shaped(resource, syntax::qualified_name);
      take_name(item, resources_, resource);
    });
    at["flavors"].each_named(group.flavors, 1, group_entries_max, syntax::subdomain,
                             [&](const Inspector& item, const FlavorQuotas& flavor) {
                               take_name(item["name"], flavors_, flavor.name);
                               inspect_quotas(item["resources"], flavor.resources,
                                              group.covered_resources);
                             });
    const std::size_t pairs = group.flavors.size() * group.covered_resources.size();
    if (is_queue_ && pairs > group_pairs_max) {
      at.refuse(fmt::format("must have at most {} pairs of flavor and resource, not {}",
                            group_pairs_max, pairs));
    }
  }

  void inspect_quotas(const Inspector& at, const List<ResourceQuota>& quotas,
                      const List<Text>& covered) const {
    if (quotas.size() != covered.size()) {
      at.refuse(fmt::format("must have one entry for each of coveredResources: {}, not {}",
                            covered.size(), quotas.size()));
    }
    at.each(quotas, [&](const Inspector& item, const ResourceQuota& quota) {
      if (const Text& wanted = covered[&quota - quotas.begin()]; quota.name != wanted) {
        item["name"].refuse(
            fmt::format("must be {}, in the order of coveredResources", quote(wanted)));
      }
      item["nominalQuota"].quantity(quota.nominal_quota);
      inspect_limit(item["borrowingLimit"], quota.borrowing_limit);
      inspect_limit(item["lendingLimit"], quota.lending_limit);
      if (is_queue_ && quota.lending_limit) {
        item["lendingLimit"].require(quota.lending_limit->value() <= quota.nominal_quota.value(),
                                     "must be at most nominalQuota");
      }
    });
  }

  void inspect_limit(const Inspector& at, const std::optional<Quantity>& limit) const {
    if (!limit) return;
    at.quantity(*limit);
    at.require(has_parent_, is_queue_ ? "must be absent unless cohortName is set"
                                      : "must be absent unless parentName is set");
  }

  bool is_queue_;
  bool has_parent_;
  std::set<std::string_view> resources_;
  std::set<std::string_view> flavors_;
};

void inspect_weight(const Inspector& at, const Box<FairSharing>& fair_sharing) {
  if (!fair_sharing) return;
  at["weight"].quantity(fair_sharing->weight);
  at["weight"].require(fair_sharing->weight.value().nanos != 1, "must be 0, or more than 1e-9");
}

void inspect_preemption(const Inspector& at, const Preemption& preemption) {
  const PreemptionPolicy borrowing = preemption.borrow_within_cohort.policy;
  at["withinClusterQueue"].require(preemption.within_cluster_queue != PreemptionPolicy::Any,
                                   "must be Never, LowerPriority or LowerOrNewerEqualPriority");
  at["reclaimWithinCohort"].require(
      preemption.reclaim_within_cohort != PreemptionPolicy::LowerOrNewerEqualPriority,
      "must be Never, LowerPriority or Any");
  if (borrowing == PreemptionPolicy::Never) return;
  at["borrowWithinCohort"]["policy"].require(borrowing == PreemptionPolicy::LowerPriority,
                                             "must be Never or LowerPriority");
  at["borrowWithinCohort"]["policy"].require(
      preemption.reclaim_within_cohort != PreemptionPolicy::Never,
      "must be Never while reclaimWithinCohort is Never");
}

void inspect_check_rule(const Inspector& at, const CheckRule& rule, const GroupRules& groups) {
  const Inspector flavors = at["onFlavors"];
  flavors.count(rule.on_flavors.size(), 0, group_entries_max);
  flavors.distinct(rule.on_flavors);
  flavors.each(rule.on_flavors, [&](const Inspector& item, const Text& flavor) {
    if (!groups.has_flavor(flavor))
      item.refuse(quote(flavor) + " must be one of the queue's flavors");
  });
}

void inspect_flavor_usage(const Inspector& at, const FlavorUsage& flavor) {
  at["resources"].each_named(flavor.resources, 0, any_number, syntax::qualified_name,
                             [](const Inspector& item, const ResourceUsage& usage) {
                               item["total"].at_least(usage.total, 0);
                               item["borrowed"].at_least(usage.borrowed, 0);
                             });
}

}  // namespace

void inspect_spec(const Inspector& at, const ClusterQueueSpec& spec) {
  at["cohortName"].shaped_if_set(spec.cohort_name, syntax::subdomain);
  GroupRules groups(Kind::ClusterQueue, !spec.cohort_name.empty());
  groups.inspect(at["resourceGroups"], spec.resource_groups);
  if (spec.namespace_selector) inspect_selector(at["namespaceSelector"], *spec.namespace_selector);
  if (spec.admission_checks_strategy) {
    at["admissionChecksStrategy"]["admissionChecks"].each_named(
        spec.admission_checks_strategy->admission_checks, 1, queue_checks_max, syntax::subdomain,
        [&](const Inspector& item, const CheckRule& rule) {
          inspect_check_rule(item, rule, groups);
        });
  }
  inspect_weight(at["fairSharing"], spec.fair_sharing);
  inspect_preemption(at["preemption"], spec.preemption);
  const FlavorFungibility& fungibility = spec.flavor_fungibility;
  at["flavorFungibility"]["preference"].require(
      !fungibility.preference || (fungibility.when_can_borrow == FlavorSearch::TryNextFlavor &&
                                  fungibility.when_can_preempt == FlavorSearch::TryNextFlavor),
      "must be absent unless whenCanBorrow and whenCanPreempt are both TryNextFlavor");
}

void inspect_spec(const Inspector& at, const LocalQueueSpec& spec) {
  at["clusterQueue"].shaped_if_set(spec.cluster_queue, syntax::subdomain);
  inspect_weight(at["fairSharing"], spec.fair_sharing);
}

void inspect_spec(const Inspector& at, const CohortSpec& spec) {
  at["parentName"].shaped_if_set(spec.parent_name, syntax::subdomain);
  GroupRules(Kind::Cohort, !spec.parent_name.empty())
      .inspect(at["resourceGroups"], spec.resource_groups);
  inspect_weight(at["fairSharing"], spec.fair_sharing);
}

void inspect_spec(const Inspector& at, const CheckSpec& spec) {
  at["controllerName"].required_text(spec.controller_name, name_bytes_max);
  at["controllerName"].require(spec.controller_name != "kueue.x-k8s.io/multikueue",
                               "must name another controller: sluice does not support MultiKueue");
  if (!spec.parameters) return;
  at["parameters"]["apiGroup"].shaped(spec.parameters->api_group, syntax::subdomain);
  at["parameters"]["kind"].required_text(spec.parameters->kind, name_bytes_max);
  at["parameters"]["name"].shaped(spec.parameters->name, syntax::subdomain);
}

void inspect_status(const Inspector& at, const QueueStatus& status) {
  at["pendingWorkloads"].at_least(status.pending_workloads, 0);
  at["reservingWorkloads"].at_least(status.reserving_workloads, 0);
  at["admittedWorkloads"].at_least(status.admitted_workloads, 0);
  at["flavorsReservation"].each_named(status.flavors_reservation, 0, any_number, syntax::subdomain,
                                      inspect_flavor_usage);
  at["flavorsUsage"].each_named(status.flavors_usage, 0, any_number, syntax::subdomain,
                                inspect_flavor_usage);
  inspect_share(at["fairSharing"], status.fair_sharing);
}

void inspect_share(const Inspector& at, const Box<FairSharingStatus>& share) {
  if (!share || !share->admission_fair_sharing_status) return;
  const Consumption& consumption = *share->admission_fair_sharing_status;
  const Inspector status = at["admissionFairSharingStatus"];
  status["lastUpdate"].time(consumption.last_update);
  status["consumedResources"].each_entry(
      consumption.consumed_resources, syntax::qualified_name,
      [](const Inspector& entry, const ResourceDecimal& consumed) {
        entry.require(consumed.value.nanos >= 0, "must be 0 or more");
      });
}

}  // namespace sluice::validation
