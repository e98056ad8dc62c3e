#include "storage/codec/json/objects.h"

#include <gmock/gmock.h>

#include "storage/codec/json/pod_template.h"
#include "tests/storage/codec/samples.h"

namespace sluice::test {
namespace {

using codec::Json;

Result<Object> read_as(Kind kind, std::string_view text) {
  return codec::read_object(json(text), {.kind = kind});
}

TEST(JsonForm, WhenCompleteKeepsEveryFieldOfEveryKind) {
  for (const KindInfo& kind : all_kinds()) {
    for (const bool events_group : {false, true}) {
      const Object object = filled_object(kind.kind);
      const Result<Object> back = codec::read_object(codec::to_json(object, {true, events_group}),
                                                     {.form = {.complete = true}});
      EXPECT_TRUE(back == object) << kind.name << ": " << outcome_of(back);
    }
  }
}

TEST(JsonForm, WhenOrdinaryLosesOnlyWhatCanBeRestored) {
  for (const KindInfo& kind : all_kinds()) {
    const Object object = filled_object(kind.kind);
    Object back = codec::read_object(codec::to_json(object)).value();
    EXPECT_FALSE(back == object);
    codec::restore_hidden_fields(back, object);
    EXPECT_TRUE(back == object) << kind.name;
  }
}

TEST(JsonForm, OfAUnitIsKueuesWithOurOwnFields) {
  const Json document = json(R"({"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"Workload",
    "metadata":{"name":"a","namespace":"n","resourceVersion":"7","labels":{"b":"","a":"1"},
      "creationTimestamp":"2030-01-02T03:04:05Z"},
    "spec":{"podSets":[{"name":"main","count":2,"spot":true,
        "template":{"spec":{"volumes":[null]},"metadata":{}}}],
      "priority":0,"active":true,"payload":"AP8=","claimPolicy":{"maxAttempts":3,"backoff":"1s"},
      "priorityClassRef":{"group":"scheduling.k8s.io","kind":"PriorityClass","name":"p"}},
    "status":{"epoch":"6","claim":{"holder":"w","lease":"10s"},
      "admission":{"clusterQueue":"q","podSetAssignments":[
        {"name":"main","resourceUsage":{"cpu":"1500m","memory":"2Gi"}}]},
      "schedulingStats":{"evictions":[{"reason":"Preempted","underlyingCause":"","count":1}]}}})");
  const Object unit = codec::read_object(document).value();
  EXPECT_TRUE(codec::to_json(unit) == document) << to_string(codec::to_json(unit));
  EXPECT_EQ(unit.spec_as<UnitSpec>().pod_sets[0].pod.json,
            R"({"spec":{"volumes":[null]},"metadata":{}})");
  EXPECT_EQ(unit.status_as<UnitStatus>().admission->pod_set_assignments[0].resource_usage[0].amount,
            1500);
}

TEST(JsonForm, OfAPodSetWithoutATemplateIsWrittenBackUnchanged) {
  const Object unit = read_as(Kind::Unit, R"({"spec":{"podSets":[{"count":2}]}})").value();
  EXPECT_TRUE(codec::read_object(codec::to_json(unit)) == unit);
}

TEST(JsonForm, ShowsDefaultsAndQuantitiesAsSent) {
  const Result<Object> queue =
      read_as(Kind::ClusterQueue, R"({"metadata":{"creationTimestamp":null},
    "spec":{"stopPolicy":"","namespaceSelector":{},"resourceGroups":[{"coveredResources":null,
      "flavors":[{"name":"f","resources":[{"nominalQuota":0.5,"lendingLimit":"2000m"}]}]}]},
    "status":{"flavorsUsage":[{"resources":[{"total":"2","name":"cpu"}]}]}})");
  EXPECT_EQ(to_string(codec::to_json(queue.value())["spec"]),
            R"({"resourceGroups":[{"coveredResources":[],"flavors":[{"name":"f","resources":)"
            R"([{"name":"","nominalQuota":0.5,"lendingLimit":"2000m"}]}]}],)"
            R"("queueingStrategy":"BestEffortFIFO","namespaceSelector":{},"flavorFungibility":)"
            R"({"whenCanBorrow":"MayStopSearch","whenCanPreempt":"TryNextFlavor"},"preemption":)"
            R"({"withinClusterQueue":"Never","reclaimWithinCohort":"Never",)"
            R"("borrowWithinCohort":{"policy":"Never"}},"stopPolicy":"None"})");
  EXPECT_EQ(queue->status_as<QueueStatus>().flavors_usage[0].resources[0].total, 2000);
}

TEST(JsonForm, QuotesAQuantityThatNoReaderTakesForANumber) {
  for (const char* text : {"2Gi", "1e999", "123456789012345678901234567890", "+1"}) {
    Object cohort = make_object({Kind::Cohort});
    cohort.edit_spec<CohortSpec>().fair_sharing = FairSharing{{text, true}};
    EXPECT_TRUE(codec::to_json(cohort)["spec"]["fairSharing"]["weight"] == Json::string(text));
  }
}

TEST(JsonForm, OfAnEventDependsOnItsGroup) {
  const Object event = codec::read_object(json(R"({"apiVersion":"events.k8s.io/v1","kind":"Event",
    "note":"hi","regarding":{"name":"a"},"eventTime":"2030-01-02T03:04:05.5Z"})"))
                           .value();
  EXPECT_EQ(to_string(codec::to_json(event)),
            R"({"apiVersion":"v1","kind":"Event","metadata":{},"involvedObject":{"name":"a"},)"
            R"("message":"hi","eventTime":"2030-01-02T03:04:05.500000Z"})");
}

TEST(JsonForm, WhenPartialHasOnlyTheMetadata) {
  std::string text;
  codec::write_partial_object(text, make_object({Kind::Lease, "n", "a"}));
  EXPECT_EQ(text, R"({"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadata","metadata":)"
                  R"({"name":"a","namespace":"n"}})");
}

TEST(JsonReader, NamesTheFieldAndWhatIsAllowed) {
  const std::vector<std::tuple<Kind, const char*, const char*>> cases = {
      {Kind::Unit, R"({"spec":{"priorty":1}})", "spec.priorty: unknown field; the fields here"},
      {Kind::Unit, R"({"status":{"reservedAt":"1"}})", "status.reservedAt: unknown field"},
      {Kind::Unit, R"({"spec":{"priority":"1"}})",
       "spec.priority: must be a whole number, not the"},
      {Kind::Unit, R"({"spec":{"priority":3000000000}})",
       "spec.priority: must be from -2147483648"},
      {Kind::Unit, R"({"spec":{"podSets":[null]}})",
       "spec.podSets[0]: must be an object, not null"},
      {Kind::Unit, R"({"spec":{"payload":"a"}})", "spec.payload: must be base64"},
      {Kind::Unit, R"({"metadata":{"labels":{"a":1}}})", "metadata.labels[a]: must be a string"},
      {Kind::Unit, R"({"spec":{"podSets":[{"topologyRequest":{"required":"rack"}}]}})",
       "spec.podSets[0].topologyRequest.required: sluice does not support topology-aware "
       "scheduling"},
      {Kind::Unit, R"({"status":{"clusterName":"","nominatedClusterNames":[]}})", "ok"},
      {Kind::Unit, R"({"status":{"conditions":[{"type":"A"}]}})",
       "status.conditions[0].status: is required"},
      {Kind::Unit, R"({"spec":{"priorityClassRef":{"kind":"PriorityClass","group":"x"}}})",
       "spec.priorityClassRef.group: must be scheduling.k8s.io for a PriorityClass"},
      {Kind::Unit, R"({"kind":"Lease"})", "kind: must be Workload"},
      {Kind::LocalQueue, R"({"spec":{"stopPolicy":"hold"}})",
       "spec.stopPolicy: must be one of None, Hold, HoldAndDrain, not \"hold\""},
      {Kind::ClusterQueue, R"({"spec":{"preemption":{"reclaimWithinCohort":"x"}}})",
       "spec.preemption.reclaimWithinCohort: must be one of Never, LowerPriority, Any, not"},
      {Kind::WorkloadPriorityClass, "{}", "value: is required"},
      {Kind::WorkloadPriorityClass, R"({"value":1,"globalDefault":true})",
       "globalDefault: unknown"},
      {Kind::Lease, "[]", "expected an object, not a list"},
  };
  for (const auto& [kind, text, expected] : cases) {
    EXPECT_THAT(outcome_of(read_as(kind, text)), testing::StartsWith(expected));
  }
}

TEST(JsonReader, CanWarnOfUnknownFields) {
  std::vector<std::string> warnings;
  EXPECT_TRUE(codec::read_object(
      json(R"({"x":1,"metadata":{"managedFields":[{}]},"spec":{"podSets":[{"y":2}]}})"),
      {.kind = Kind::Unit, .unknown_fields = codec::UnknownFields::Warn, .warnings = &warnings}));
  EXPECT_THAT(warnings,
              testing::ElementsAre("unknown field \"x\"", "unknown field \"spec.podSets[0].y\""));
}

TEST(JsonReader, KeepsOurOwnFieldsUnlessTheyAreCleared) {
  const Object stored = read_as(Kind::Unit, R"({"spec":{"payload":"AP8=","queuingCondition":true,
    "podSets":[{"spot":true},{"name":"b","spot":true}]}})")
                            .value();
  Json sent =
      json(R"({"spec":{"queuingCondition":null,"podSets":[{"name":"b","spot":false},{}]}})");
  codec::keep_omitted_fields(sent, stored);
  EXPECT_EQ(to_string(sent), R"({"spec":{"queuingCondition":null,"podSets":)"
                             R"([{"name":"b","spot":false},{"spot":true}],"payload":"AP8="}})");
}

TEST(SettingsDocument, MayBeBareOrAnObject) {
  const Settings expected{.wait_for_pods_ready = PodsReadySettings{std::chrono::minutes(5)},
                          .keep_finished = std::nullopt};
  const std::string spec = R"({"waitForPodsReady":{"timeout":"5m"},"keepFinished":"forever"})";
  EXPECT_TRUE(codec::read_settings(json(spec)) == expected);
  EXPECT_TRUE(codec::read_settings(json(R"({"kind":"Settings","spec":)" + spec + "}")) == expected);
  EXPECT_TRUE(codec::read_settings(Json()) == Settings());
  EXPECT_THAT(outcome_of(codec::read_settings(json(R"({"keepFinished":30})"))),
              testing::StartsWith("keepFinished: must be a duration such as"));
}

Result<PodTemplate> pod_with_spec(const std::string& spec) {
  return codec::derive_template(json(R"({"spec":)" + spec + "}"));
}

TEST(PodTemplateText, GivesRequestsAndPlacement) {
  const PodTemplate pod = pod_with_spec(R"({"overhead":{"cpu":"100m"},"nodeSelector":{"z":"a"},
    "containers":[{"resources":{"limits":{"cpu":1}}}],"tolerations":[{"key":"k","future":1}],
    "initContainers":[{"restartPolicy":"Always","resources":{"requests":{"cpu":0.5}}}]})")
                              .value();
  EXPECT_TRUE(pod.requests == Decimals({{"cpu", {1'600'000'000}}}));
  EXPECT_TRUE(*pod.placement ==
              Placement({.node_selector = {{"z", "a"}}, .tolerations = {{.key = "k"}}}));
  EXPECT_TRUE(pod_with_spec(R"({"resources":{"requests":{"cpu":2},"limits":{"cpu":1}}})")
                  ->request_above_limit);
}

TEST(PodTemplateText, HasAFingerprintThatSurvivesAGoClient) {
  const std::uint64_t sent =
      pod_with_spec(R"({"containers":[{"name":"c","resources":{"requests":{"cpu":"2000m"}}}]})")
          ->fingerprint;
  EXPECT_EQ(sent, 6583565292880372341U) << "it is stored, so it must never change";
  EXPECT_EQ(sent, codec::derive_template(json(R"({"metadata":{"creationTimestamp":null},"spec":{
    "hostIPC":false,"containers":[{"resources":{"requests":{"cpu":2}},"name":"c","env":[]}]}})"))
                      ->fingerprint);
  EXPECT_NE(pod_with_spec(R"({"nodeSelector":{"a":""}})")->fingerprint,
            pod_with_spec("{}")->fingerprint);
}

TEST(PodTemplateText, IsRefusedWithThePathOfTheFault) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {R"({"containers":[{},{"resources":{"requests":{"cpu":"-1"}}}]})",
       "spec.containers[1].resources.requests[cpu]: must be 0 or more"},
      {R"({"initContainers":[{"resources":{"limits":{"pods":1}}}]})",
       "spec.initContainers[0].resources.limits[pods]: cannot be requested"},
      {R"({"overhead":{"memory":"1 GB"}})", "spec.overhead[memory]: must be a quantity"},
      {R"({"resourceClaims":[{}]})", "spec.resourceClaims: sluice does not support dynamic"},
      {R"({"containers":{}})", "spec.containers: must be a list, not an object"},
      {R"({},"metadata":{"labels":{"a":"b c"}})", "metadata.labels[a]: must be"},
      {R"({"a":)" + std::string(55, '[') + std::string(55, ']') + "}", "is nested more than 56"},
  };
  for (const auto& [spec, expected] : cases) {
    EXPECT_THAT(outcome_of(pod_with_spec(spec)), testing::StartsWith(expected));
  }
}

TEST(PodTemplateText, FromANativeClientIsWrittenOrDerivedAfresh) {
  const Decimals two_cpus = {{"cpu", {2'000'000'000}}};
  Definition unit;
  auto& pod_sets = std::get<UnitSpec>(unit.spec).pod_sets;
  pod_sets = {{.pod = {.requests = two_cpus}}, {.pod = {.json = "{\n}", .requests = two_cpus}}};
  ASSERT_TRUE(codec::complete_templates(unit));
  EXPECT_EQ(pod_sets[0].pod.json,
            R"({"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"2"}}}]}})");
  EXPECT_TRUE(pod_sets[1].pod.json == "{}" && pod_sets[1].pod.requests.empty());
  pod_sets.edit()[1].pod.json = "{";
  EXPECT_THAT(outcome_of(codec::complete_templates(unit)),
              testing::StartsWith("spec.podSets[1].template: not valid JSON"));
}

}  // namespace
}  // namespace sluice::test
