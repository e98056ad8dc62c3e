#include "engine/model/limits.h"
#include "tests/engine/validation/cases.h"

namespace sluice::test {
namespace {

PodSet& first_pod_set(UnitSpec& spec) { return spec.pod_sets.edit().front(); }
PodSetAssignment& first_assignment(UnitStatus& status) {
  return status.admission.edit().pod_set_assignments.edit().front();
}
Condition true_condition(std::string_view type) { return {type, Truth::True, "Because"}; }

Object waiting_unit() { return unit("a").cpu(1).pods(4).object(); }

// Two of its four pods are done.
Object running_unit() {
  Object object = unit("a").cpu(1).pods(4).priority_class("high").object();
  object.status =
      UnitStatus{.conditions = {true_condition(condition::quota_reserved),
                                true_condition(condition::admitted)},
                 .admission = Admission{"q", {{"main", {{"cpu", "f"}}, {{"cpu", 4000}}, 4}}},
                 .admission_checks = {{"budget", CheckVerdict::Ready}},
                 .reclaimable_pods = {{"main", 2}}};
  return object;
}

TEST(UnitRules, Spec) {
  expect_edits<UnitSpec>(
      waiting_unit(), Write::Update,
      {
          {"spec.podSets", [](UnitSpec& s) { s.pod_sets = {}; }},
          {"", [](UnitSpec& s) { s.pod_sets = numbered(18, &PodSet::name); }},
          {"spec.podSets", [](UnitSpec& s) { s.pod_sets = numbered(19, &PodSet::name); }},
          {"spec.podSets[1].name", [](UnitSpec& s) { s.pod_sets.push_back({}); }},
          {"spec.podSets[0].name", [](UnitSpec& s) { first_pod_set(s).name = "Worker"; }},
          {"", [](UnitSpec& s) { first_pod_set(s).count = 0; }},
          {"spec.podSets[0].count", [](UnitSpec& s) { first_pod_set(s).count = -1; }},
          {"spec.podSets[0].minCount", [](UnitSpec& s) { first_pod_set(s).min_count = 0; }},
          {"spec.podSets[0].minCount", [](UnitSpec& s) { first_pod_set(s).min_count = 5; }},
          {"", [](UnitSpec& s) { s.pod_sets = numbered(2, &PodSet::name, {.min_count = 1}); }},
          {"spec.podSets[0].template", [](UnitSpec& s) { first_pod_set(s).pod.json = "\xff"; }},
          {"spec.podSets[0].template.requests[pods]",
           [](UnitSpec& s) {
             first_pod_set(s).pod.requests = {{"pods", {1}}};
           }},
          {"spec.podSets[0].template.requests[cpu]",
           [](UnitSpec& s) {
             first_pod_set(s).pod.requests = {{"cpu", {-1}}};
           }},
          {"spec.podSets[0].template.requests",
           [](UnitSpec& s) { first_pod_set(s).pod.requests.push_back({"cpu"}); }},
          {"spec.queueName", [](UnitSpec& s) { s.queue_name = "a b"; }},
          {"", [](UnitSpec& s) { s.queue_name = ""; }},
          {"spec.priorityClassRef.kind",
           [](UnitSpec& s) {
             s.priority_class_ref = PriorityClassRef{Kind::Lease, "a"};
           }},
          {"spec.priorityClassRef.name",
           [](UnitSpec& s) { s.priority_class_ref = PriorityClassRef{}; }},
          {"spec.maximumExecutionTimeSeconds",
           [](UnitSpec& s) { s.maximum_execution_time_seconds = 0; }},
          {"spec.claimPolicy.maxAttempts",
           [](UnitSpec& s) { s.claim_policy.edit().max_attempts = 0; }},
          {"spec.claimPolicy.backoff",
           [](UnitSpec& s) { s.claim_policy.edit().backoff = Duration::max(); }},
          {"", [](UnitSpec& s) { s.payload = "\xff\xfe"; }},
      });
}

TEST(UnitRules, Status) {
  expect_edits<UnitStatus>(
      running_unit(), Write::Create,
      {
          {"status.conditions[2].type",
           [](UnitStatus& s) { s.conditions.push_back(s.conditions[0]); }},
          {"status.conditions[2].reason",
           [](UnitStatus& s) { s.conditions.push_back({"example.com/Own"}); }},
          {"status.conditions[0].message",
           [](UnitStatus& s) { s.conditions.edit()[0].message = "\xff"; }},
          {"status.conditions[0].lastTransitionTime",
           [](UnitStatus& s) { s.conditions.edit()[0].last_transition_time = Timestamp::max(); }},
          {"status.admission", [](UnitStatus& s) { s.admission = {}; }},
          {"status.admission.podSetAssignments",
           [](UnitStatus& s) { s.admission = Admission{"q"}; }},
          {"status.admission.podSetAssignments[0].name",
           [](UnitStatus& s) { first_assignment(s).name = "other"; }},
          {"status.admission.podSetAssignments[0].resourceUsage[cpu]",
           [](UnitStatus& s) { first_assignment(s).count = 3; }},
          {"", [](UnitStatus& s) { first_assignment(s).count = 0; }},
          {"status.admissionChecks[0].retryCount",
           [](UnitStatus& s) { s.admission_checks.edit()[0].retry_count = -1; }},
          {"status.admissionChecks[0].podSetUpdates[0].name",
           [](UnitStatus& s) { s.admission_checks.edit()[0].pod_set_updates = {{"other"}}; }},
          {"status.reclaimablePods[0].count",
           [](UnitStatus& s) {
             s.reclaimable_pods = {{"main", 5}};
           }},
          {"status.schedulingStats.evictions[2]",
           [](UnitStatus& s) {
             s.evictions = {{"A", "x"}, {"A", "y"}, {"A", "x"}};
           }},
          {"status.claim.lease", [](UnitStatus& s) { s.claim = Claim{"me"}; }},
      });
}

TEST(UnitRules, AReservationFreezesWhatItWasMadeFor) {
  expect_edits<UnitSpec>(
      running_unit(), Write::Update,
      {
          {"", [](UnitSpec& s) { first_pod_set(s).count = 3; }},
          {"spec.podSets[0].count", [](UnitSpec& s) { first_pod_set(s).count = 5; }},
          {"spec.podSets[0].spot", [](UnitSpec& s) { first_pod_set(s).spot = true; }},
          {"", [](UnitSpec& s) { first_pod_set(s).pod.json = R"({"metadata":{}})"; }},
          {"spec.podSets[0].template", [](UnitSpec& s) { ++first_pod_set(s).pod.fingerprint; }},
          {"spec.podSets[0].template", [](UnitSpec& s) { first_pod_set(s).pod.requests = {}; }},
          {"spec.queueName", [](UnitSpec& s) { s.queue_name = "other"; }},
          {"", [](UnitSpec& s) { s.priority = 7; }},
          {"", [](UnitSpec& s) { s.priority_class_ref.edit().name = "low"; }},
          {"spec.priorityClassRef", [](UnitSpec& s) { s.priority_class_ref = {}; }},
          {"spec.priorityClassRef.kind",
           [](UnitSpec& s) { s.priority_class_ref.edit().kind = Kind::PriorityClass; }},
          {"spec.maximumExecutionTimeSeconds",
           [](UnitSpec& s) { s.maximum_execution_time_seconds = 9; }},
          {"spec.claimPolicy", [](UnitSpec& s) { s.claim_policy = ClaimPolicy{}; }},
      });
  expect_edits<UnitStatus>(
      running_unit(), Write::Update,
      {
          {"status.admission", [](UnitStatus& s) { s.admission.edit().cluster_queue = "other"; }},
          {"",
           [](UnitStatus& s) {
             s.reclaimable_pods = {{"main", 3}};
           }},
          {"status.reclaimablePods[0].count",
           [](UnitStatus& s) {
             s.reclaimable_pods = {{"main", 1}};
           }},
          {"status.reclaimablePods", [](UnitStatus& s) { s.reclaimable_pods = {}; }},
          {"", [](UnitStatus& s) { s = {}; }},
          {"status.admissionChecks[0].podSetUpdates",
           [](UnitStatus& s) { s.admission_checks.edit()[0].pod_set_updates = {{"main"}}; }},
          {"status.admissionChecks",
           [](UnitStatus& s) { s.admission_checks = numbered(9, &CheckState::name); }},
          {"status.conditions[0].message",
           [](UnitStatus& s) { s.conditions.edit()[0].message = std::string(32769, 'x'); }},
      });
}

TEST(UnitRules, ReclaimablePodsStayEvenIfTheReservationLeftThemOut) {
  Object readmitted = running_unit();
  first_assignment(readmitted.edit_status<UnitStatus>()).count = 2;
  expect_edits<UnitStatus>(
      readmitted, Write::Update,
      {{"status.reclaimablePods", [](UnitStatus& s) { s.reclaimable_pods = {}; }}});
}

TEST(UnitRules, AUnitFullOfConditionsCanStillFinish) {
  Object full = waiting_unit();
  full.edit_status<UnitStatus>().conditions =
      numbered(limits::conditions_max, &Condition::type, true_condition(""));
  expect_edits<UnitStatus>(
      full, Write::Update,
      {
          {"", [](UnitStatus& s) { s.conditions.push_back(true_condition(condition::finished)); }},
          {"status.conditions",
           [](UnitStatus& s) { s.conditions.push_back(true_condition("OneMore")); }},
      });
}

TEST(UnitRules, AUnitAtTheSizeLimitCanStillFinish) {
  Object full = waiting_unit();
  full.edit_spec<UnitSpec>().payload =
      std::string(limits::object_bytes_max - size_in_bytes(full), 'x');
  EXPECT_TRUE(validate_size(nullptr, full));

  Object finished = full;
  set_condition(finished.edit_status<UnitStatus>().conditions, true_condition(condition::finished));
  EXPECT_TRUE(validate_size(&full, finished));
  EXPECT_FALSE(validate_size(nullptr, finished));

  Object labelled = finished;
  set_label(labelled.definition.edit().metadata.labels, "a", "b");
  const Result<> refusal = validate_size(&finished, labelled);
  EXPECT_TRUE(!refusal && refusal.error().code == Code::TooLarge);
}

TEST(UnitRules, ARefusalSaysWhatIsAllowed) {
  EXPECT_EQ(to_string(validate_definition(*unit("a").pods(-1).object().definition).error()),
            "unit default/a: spec.podSets[0].count: must be 0 or more");
}

}  // namespace
}  // namespace sluice::test
