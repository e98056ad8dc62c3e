#include "tests/engine/validation/cases.h"

namespace sluice::test {
namespace {

using Queue = ClusterQueueSpec;

FlavorQuotas& first_flavor(List<ResourceGroup>& groups) {
  return groups.edit()[0].flavors.edit()[0];
}
ResourceQuota& first_quota(List<ResourceGroup>& groups) {
  return first_flavor(groups).resources.edit()[0];
}

List<ResourceGroup> grid(int groups, int flavors, int resources) {
  List<ResourceGroup> all;
  for (int g = 0; g < groups; ++g) {
    ResourceGroup& group = all.push_back({});
    FlavorQuotas flavor;
    for (int r = 0; r < resources; ++r) {
      flavor.resources.push_back({group.covered_resources.push_back(std::to_string(100 * g + r))});
    }
    for (int f = 0; f < flavors; ++f)
      group.flavors.push_back(flavor).name = std::to_string(100 * g + f);
  }
  return all;
}

TEST(QueueRules, ResourceGroups) {
  expect_edits<Queue>(
      cluster_queue("q").cpu(4).quota("f", "memory", "1Gi").object(), Write::Update,
      {
          {"spec.resourceGroups[0].flavors[0].resources",
           [](Queue& s) { first_flavor(s.resource_groups).resources.push_back({"gpu"}); }},
          {"spec.resourceGroups[0].flavors[0].resources",
           [](Queue& s) { first_flavor(s.resource_groups).resources = {{"cpu"}}; }},
          {"spec.resourceGroups[0].flavors[0].resources",
           [](Queue& s) { first_flavor(s.resource_groups).resources = {}; }},
          {"spec.resourceGroups[0].flavors[0].resources[0].name",
           [](Queue& s) { first_quota(s.resource_groups).name = "memory"; }},
          {"spec.resourceGroups[0].flavors[0].resources[0].nominalQuota",
           [](Queue& s) { first_quota(s.resource_groups).nominal_quota = {"-1"}; }},
          {"spec.resourceGroups[0].flavors[0].resources[0].nominalQuota",
           [](Queue& s) { first_quota(s.resource_groups).nominal_quota = {"4GB"}; }},
          {"spec.resourceGroups[0].flavors[0].resources[0].borrowingLimit",
           [](Queue& s) { first_quota(s.resource_groups).borrowing_limit = {{"1"}}; }},
          {"spec.resourceGroups[1].coveredResources[0]",
           [](Queue& s) {
             s.resource_groups.push_back({{"cpu"}, {{"g", {{"cpu"}}}}});
           }},
          {"spec.resourceGroups[1].flavors[0].name",
           [](Queue& s) {
             s.resource_groups.push_back({{"gpu"}, {{"f", {{"gpu"}}}}});
           }},
          {"", [](Queue& s) { s.resource_groups = {}; }},
          {"", [](Queue& s) { s.resource_groups = grid(4, 64, 8); }},
          {"spec.resourceGroups", [](Queue& s) { s.resource_groups = grid(17, 1, 1); }},
          {"spec.resourceGroups", [](Queue& s) { s.resource_groups = grid(5, 64, 1); }},
          {"spec.resourceGroups[0]", [](Queue& s) { s.resource_groups = grid(1, 64, 9); }},
          {"spec.resourceGroups[0].flavors", [](Queue& s) { s.resource_groups = grid(1, 0, 1); }},
          {"spec.resourceGroups[0].coveredResources",
           [](Queue& s) { s.resource_groups = grid(1, 1, 65); }},
      });
}

TEST(QueueRules, Policies) {
  expect_edits<Queue>(
      cluster_queue("q").cpu(4, {9, 4}).cohort("c").check("budget", {"f"}).object(), Write::Update,
      {
          {"spec.resourceGroups[0].flavors[0].resources[0].lendingLimit",
           [](Queue& s) { first_quota(s.resource_groups).nominal_quota = {"3999m"}; }},
          {"spec.preemption.withinClusterQueue",
           [](Queue& s) { s.preemption.within_cluster_queue = PreemptionPolicy::Any; }},
          {"spec.preemption.reclaimWithinCohort",
           [](Queue& s) {
             s.preemption.reclaim_within_cohort = PreemptionPolicy::LowerOrNewerEqualPriority;
           }},
          {"spec.preemption.borrowWithinCohort.policy",
           [](Queue& s) {
             s.preemption.borrow_within_cohort.policy = PreemptionPolicy::LowerPriority;
           }},
          {"spec.flavorFungibility.preference",
           [](Queue& s) {
             s.flavor_fungibility.preference = FlavorPreference::BorrowingOverPreemption;
           }},
          {"", [](Queue& s) { s.fair_sharing = FairSharing{{"0"}}; }},
          {"spec.fairSharing.weight", [](Queue& s) { s.fair_sharing = FairSharing{{"1e-9"}}; }},
          {"spec.admissionChecksStrategy.admissionChecks",
           [](Queue& s) { s.admission_checks_strategy = CheckStrategy{}; }},
          {"spec.admissionChecksStrategy.admissionChecks[0].onFlavors[0]",
           [](Queue& s) { first_flavor(s.resource_groups).name = "g"; }},
          {"spec.namespaceSelector.matchExpressions[0].values",
           [](Queue& s) { s.namespace_selector.edit().match_expressions = {{"team"}}; }},
          {"spec.namespaceSelector.matchExpressions[0].operator",
           [](Queue& s) {
             s.namespace_selector.edit().match_expressions = {{"a", Operator::Gt, {"1"}}};
           }},
      });
}

TEST(QueueRules, ACohortMayLendMoreThanItsOwnQuota) {
  expect_edits<CohortSpec>(cohort("c").parent("root").cpu(4, {.lending = 9}).object(),
                           Write::Update,
                           {
                               {"spec.resourceGroups[0].flavors[0].resources[0].lendingLimit",
                                [](CohortSpec& s) { s.parent_name = ""; }},
                               {"", [](CohortSpec& s) { s.parent_name = "c"; }},
                               {"", [](CohortSpec& s) { s.resource_groups = grid(5, 64, 9); }},
                           });
}

TEST(QueueRules, FlavorsLocalQueuesAndChecks) {
  expect_edits<FlavorSpec>(
      flavor("f").object(), Write::Update,
      {
          {"spec.nodeLabels", [](FlavorSpec& s) { s.node_labels = numbered(9, &Label::name); }},
          {"spec.nodeTaints[0].effect", [](FlavorSpec& s) { s.node_taints = {{"spot"}}; }},
          {"spec.nodeTaints[1]",
           [](FlavorSpec& s) {
             s.node_taints = {{"a", "1", TaintEffect::NoExecute},
                              {"a", "2", TaintEffect::NoExecute}};
           }},
          {"",
           [](FlavorSpec& s) {
             s.tolerations = {{"", TolerationOperator::Exists}};
           }},
          {"spec.tolerations[0].operator", [](FlavorSpec& s) { s.tolerations.push_back({}); }},
          {"spec.tolerations[0].value",
           [](FlavorSpec& s) {
             s.tolerations = {{"a", TolerationOperator::Exists, "b"}};
           }},
          {"spec.tolerations[0].effect",
           [](FlavorSpec& s) { s.tolerations = {{.key = "a", .toleration_seconds = 5}}; }},
      });
  expect_edits<LocalQueueSpec>(
      local_queue("q", "q").object(), Write::Update,
      {{"spec.clusterQueue", [](LocalQueueSpec& s) { s.cluster_queue = "other"; }}});
  expect_edits<CheckSpec>(admission_check("c").object(), Write::Create,
                          {{"spec.controllerName", [](CheckSpec& s) {
                              s.controller_name = "kueue.x-k8s.io/multikueue";
                            }}});
  expect_edits<CheckSpec>(
      admission_check("c").object(), Write::Update,
      {{"spec.controllerName", [](CheckSpec& s) { s.controller_name = "other"; }}});
}

}  // namespace
}  // namespace sluice::test
