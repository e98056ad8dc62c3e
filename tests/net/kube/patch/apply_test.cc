#include "net/kube/patch/apply.h"

#include <gmock/gmock.h>

#include "net/kube/patch/patch.h"
#include "storage/codec/json/yaml.h"

namespace sluice::kube {
namespace {

using codec::Json;

// One unit, and the writes that clients make to it. Documents are YAML, for brevity.
class Apply : public testing::Test {
 protected:
  static Json yaml(const std::string& text) { return codec::parse_yaml(text).value()[0].value; }
  static bool is_status(const Json& document) { return document.find("status") != nullptr; }

  // Returns "ok" or the error.
  std::string apply(const char* manager, const std::string& text, bool force = false) {
    const Json intent = yaml(text);
    const Result<Object> applied =
        server_side_apply(unit_ ? &*unit_ : nullptr, intent, {manager, is_status(intent), force},
                          {.kind = Kind::Unit});
    if (applied) unit_ = *applied;
    return applied ? "ok" : to_string(applied.error());
  }

  // A merge patch. Without a manager it stands for a write of the engine or of a native client.
  void update(const char* manager, const std::string& text) {
    const Json patch = yaml(text);
    const Json before = unit_ ? codec::to_json(*unit_) : Json();
    Object after = codec::read_object(*merge_patch(before, patch), {.kind = Kind::Unit}).value();
    if (unit_) codec::restore_hidden_fields(after, *unit_);
    if (manager != nullptr)
      record_update(unit_ ? &*unit_ : nullptr, after, {manager, is_status(patch)});
    unit_ = after;
  }

  std::string at(const char* part, const char* field) const {
    return to_string(codec::to_json(*unit_)[part][field]);
  }

  std::string condition_types() const {
    std::string types;
    for (const Condition& condition : conditions_of(*unit_)) types += condition.type.str() + ' ';
    return types;
  }

  void given_an_admitted_unit() {
    update("owner", "spec: {podSets: [{}]}");
    update(nullptr, "status: {epoch: '5', " + admission + R"(, conditions: [
      {type: QuotaReserved, status: 'True'}, {type: Admitted, status: 'True'}],
      admissionChecks: [{name: c, state: Pending, retryCount: 1}]})");
  }

  const std::string admission =
      "admission: {clusterQueue: q, podSetAssignments: [{name: main, resourceUsage: {cpu: "
      "2000m}}]}";
  const std::string released = "status: {conditions: [{type: QuotaReserved, status: 'False'}]}";
  std::optional<Object> unit_;
};

TEST_F(Apply, RemovesWhatItsManagerOmitsUnlessAnotherOwnsItToo) {
  apply("a", "{metadata: {labels: {x: '1', y: '1'}}, spec: {claimPolicy: {maxAttempts: 5}}}");
  EXPECT_EQ(apply("b", "metadata: {labels: {y: '1', z: '1'}}"), "ok");
  EXPECT_EQ(apply("a", "spec: {}"), "ok");
  EXPECT_EQ(at("metadata", "labels"), R"({"y":"1","z":"1"})");
  EXPECT_EQ(at("spec", "claimPolicy"), "null");
}

TEST_F(Apply, NeedsForceToChangeAnothersField) {
  apply("a", "spec: {queueName: one}");
  EXPECT_EQ(apply("b", "spec: {queueName: two}"), ".spec.queueName: conflict with \"a\"");
  EXPECT_EQ(apply("b", "spec: {queueName: two}", true), "ok");
  apply("a", "spec: {}");
  EXPECT_EQ(at("spec", "queueName"), "\"two\"");
}

TEST_F(Apply, ChangesNothingWhenRepeated) {
  given_an_admitted_unit();
  unit_->edit_status<UnitStatus>().conditions.edit()[0].last_transition_time += Duration(1'500'000);
  for (const std::string& intent :
       {"status: {" + admission + ", conditions: [{type: QuotaReserved, status: 'True'}]}",
        std::string(
            "{metadata: {finalizers: [f]}, spec: {active: true, podSets: [{count: 1}]}}")}) {
    ASSERT_EQ(apply("a", intent), "ok");
    const Object once = *unit_;
    apply("a", intent);
    update("b", "spec: {}");
    EXPECT_TRUE(*unit_ == once) << intent;
  }
}

TEST_F(Apply, MergesKeyedListsByEntryAndThenByField) {
  apply("a", "spec: {podSets: [{template: {spec: {containers: [{name: c, image: i}]}}}]}");
  EXPECT_EQ(apply("b", R"(spec: {podSets: [{name: more}, {name: main, count: 2,
                          template: {spec: {containers: [{name: c, tty: true}]}}}]})"),
            "ok");
  EXPECT_EQ(at("spec", "podSets"),
            R"([{"name":"main","count":2,"template":{"spec":{"containers":)"
            R"([{"name":"c","image":"i","tty":true}]}}},)"
            R"({"name":"more","count":1,"template":{"spec":{"containers":[{"name":"main"}]}}}])");
  EXPECT_THAT(apply("b", "spec: {podSets: [{}, {name: main}]}"),
              testing::EndsWith("is there twice"));
  EXPECT_THAT(apply("b", "spec: {podSets: [{cont: 1}]}"),
              testing::HasSubstr("cont: unknown field"));
}

TEST_F(Apply, ConflictsWithCreatorsUpdatersAndNativeClients) {
  update("creator", "spec: {queueName: one}");
  update("editor", "spec: {priority: 1}");
  EXPECT_THAT(apply("a", "spec: {queueName: two}"), testing::EndsWith("\"creator\""));
  EXPECT_THAT(apply("a", "spec: {priority: 2}"), testing::EndsWith("\"editor\""));

  unit_.reset();
  apply("a", "spec: {active: true}");
  update(nullptr, "spec: {active: false}");
  EXPECT_THAT(apply("a", "spec: {active: true}"), testing::EndsWith("\"sluice\""));
}

TEST_F(Apply, LetsKubectlMoveFromTheClientSide) {
  update("kubectl-client-side-apply",
         R"({spec: {queueName: one, priority: 1}, metadata: {annotations:
    {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"queueName":"one","priority":1}}'}}})");
  EXPECT_THAT(apply("other", "spec: {queueName: two}"), testing::HasSubstr("conflict"));
  EXPECT_EQ(apply("kubectl", "spec: {queueName: two}"), "ok");
  EXPECT_EQ(at("spec", "priority"), "null");
  EXPECT_THAT(at("metadata", "annotations"), testing::HasSubstr("two"));
}

TEST_F(Apply, OfConditionsLeavesTheRestOfTheStatusAsItIs) {
  given_an_admitted_unit();
  unit_->edit_status<UnitStatus>().conditions.edit()[0].last_transition_time += Duration(1'500'001);
  const UnitStatus before = unit_->status_as<UnitStatus>();
  const auto conditions = [](const std::string& list) {
    return "status: {conditions: [" + list + "]}";
  };
  EXPECT_EQ(apply("a", conditions("{type: A, status: 'True'}, {type: AB, status: 'True'}")), "ok");
  EXPECT_EQ(apply("b", conditions("{type: B, status: 'True'}")), "ok");
  EXPECT_THAT(apply("b", conditions("{type: A, status: 'False'}")), testing::EndsWith("\"a\""));
  EXPECT_THAT(apply("b", conditions("{type: Admitted, status: 'False'}")),
              testing::EndsWith("\"kueue-admission\""));
  EXPECT_EQ(condition_types(), "QuotaReserved Admitted A AB B ");
  EXPECT_EQ(apply("a", conditions("{type: AB, status: 'False'}")), "ok");
  EXPECT_EQ(condition_types(), "QuotaReserved Admitted AB B ");
  EXPECT_FALSE(is_true(conditions_of(*unit_), "AB"));
  for (const char* manager : {"a", "b"}) EXPECT_EQ(apply(manager, conditions("")), "ok");
  EXPECT_TRUE(unit_->status_as<UnitStatus>() == before);
  EXPECT_TRUE(unit_->status_managers.empty());
}

TEST_F(Apply, CompletesAnEvictionByOmission) {
  given_an_admitted_unit();
  apply("someone", released, true);
  EXPECT_NE(at("status", "admission"), "null");
  EXPECT_EQ(apply("kueue-admission", "{spec: {podSets: null}, " + released + "}", true), "ok");
  EXPECT_EQ(at("status", "admission"), "null");
  EXPECT_EQ(condition_types(), "QuotaReserved ");
  EXPECT_EQ(at("status", "epoch"), "\"5\"");
}

TEST_F(Apply, AsKueueAdmissionSparesWhatOthersWrote) {
  given_an_admitted_unit();
  update(nullptr, R"(status: {reclaimablePods: [{name: main, count: 1}],
                              conditions: [{type: Queuing, status: 'True'}]})");
  apply("job", "status: {conditions: [{type: Finished, status: 'True'}]}", true);
  apply("check", "status: {admissionChecks: [{name: c, state: Ready}]}", true);
  unit_->edit_status<UnitStatus>().conditions.edit()[1].observed_generation = 2;
  EXPECT_EQ(apply("kueue-admission", "status: {}", true), "ok");
  EXPECT_EQ(condition_types(), "Queuing Finished ");
  EXPECT_THAT(at("status", "admissionChecks"), testing::HasSubstr("Ready"));
  EXPECT_NE(at("status", "reclaimablePods"), "null");
}

TEST_F(Apply, KeepsAnEntryWholeIfAnUpdaterHasAPartOfIt) {
  given_an_admitted_unit();
  update("check", "status: {admissionChecks: [{name: c, state: Pending, message: soon}]}");
  EXPECT_EQ(apply("kueue-admission", "status: {}", true), "ok");
  EXPECT_THAT(at("status", "admissionChecks"), testing::HasSubstr("soon"));
}

TEST_F(Apply, IsRefusedIfThePathsWouldDwarfTheObject) {
  std::string text = R"({"spec":{"podSets":[{"template":{")" + std::string(100'000, 'k') + "\":{";
  for (int i = 0; i < 20'000; ++i) text += '"' + std::to_string(i) + "\":1,";
  text += R"("last":1}}}]}})";
  EXPECT_THAT(apply("a", text), testing::HasSubstr("too many fields"));
}

TEST_F(Apply, StoresOnlyTheOwnershipThatCannotBeInferred) {
  given_an_admitted_unit();
  update("owner", "spec: {priority: 1}");
  apply("kueue-admission", released, true);
  EXPECT_TRUE(unit_->metadata().managers == List<FieldManager>({{.name = "owner"}}));
  EXPECT_TRUE(unit_->status_managers.empty());
  for (int i = 0; i < 20; ++i) {
    const std::string name = "m" + std::to_string(i);
    update(name.c_str(), "metadata: {labels: {" + name + ": x}}");
  }
  EXPECT_EQ(unit_->metadata().managers.size(), 11U);
}

}  // namespace
}  // namespace sluice::kube
