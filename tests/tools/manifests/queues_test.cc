#include <gmock/gmock.h>

#include <map>
#include <string>

#include "engine/engine.h"
#include "storage/codec/json/objects.h"
#include "tests/support/builders.h"
#include "tools/manifests/kind_table.h"
#include "tools/manifests/manifests.h"

namespace sluice::manifests {
namespace {

using testing::HasSubstr;

std::string queue_text(const std::string& name, const std::string& spec,
                       const std::string& annotations = "") {
  return "---\napiVersion: scheduling.volcano.sh/v1beta1\nkind: Queue\nmetadata: {name: " + name +
         ", annotations: {" + annotations + "}}\nspec: {" + spec + "}\n";
}

std::string hierarchy(const std::string& path, const std::string& weights) {
  return "volcano.sh/hierarchy: " + path + ", volcano.sh/hierarchy-weights: " + weights;
}

// Jobs of one CPU each.
std::string jobs_in(const std::string& queue, int count, const std::string& ns = "default") {
  std::string all;
  for (int i = 0; i < count; ++i) {
    all += "---\napiVersion: batch.volcano.sh/v1alpha1\nkind: Job\nmetadata: {name: ";
    all.append(queue).append(std::to_string(i)).append(", namespace: ").append(ns);
    all.append("}\nspec: {queue: ").append(queue).append(", tasks: [{replicas: 1, template: ");
    all += "{spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}]}\n";
  }
  return all;
}

class ForeignQueues : public testing::Test, public Store {
 protected:
  ForeignQueues() { run_engine(); }

  Result<std::vector<ObjectPtr>> find(std::span<const Key> keys) override {
    std::vector<ObjectPtr> all;
    for (const Key& key : keys) {
      if (const ObjectPtr object = engine.find(key)) all.push_back(object);
    }
    return all;
  }

  Result<std::vector<ObjectPtr>> list(const Filter& filter) override {
    std::vector<ObjectPtr> all;
    engine.scan({filter.kind.value()}, [&](const ObjectPtr& object) {
      all.push_back(object);
      return true;
    });
    return all;
  }

  // The error or the warnings.
  std::string apply(const std::string& text, const char* cpus = nullptr) {
    Options options{.store = this};
    if (cpus != nullptr) options.capacity = {{"cpu", Quantity{cpus}}};
    const Result<File> file = read_text("f", text, options);
    if (!file) return to_string(file.error());
    const Result<Outcome> outcome = engine.apply({file->operations()}, {});
    if (!outcome) return to_string(outcome.error());
    run_engine();
    std::string warnings;
    for (const std::string& warning : file->warnings) warnings += warning;
    return warnings;
  }

  void share_fairly() {
    engine.apply({{test::upsert(test::settings({.fair_sharing = FairSharingSettings()}))}}, {})
        .value();
  }

  int running_in(const Text& queue) {
    int count = 0;
    const std::vector<ObjectPtr> units = list({.kind = Kind::Unit}).value();
    for (const ObjectPtr& unit : units) {
      if (unit->spec_as<UnitSpec>().queue_name != queue) continue;
      count += phase_of(*unit) == Phase::Admitted ? 1 : 0;
    }
    return count;
  }

  std::string setting(Kind kind, const Text& name, const std::string& path) {
    const ObjectPtr object = engine.find({kind, {}, name});
    return object ? value_at(codec::to_json(*object), "spec." + path).text().str() : "no object";
  }

  std::string quota(Kind kind, const Text& name, const std::string& field = "nominalQuota") {
    return setting(kind, name, "resourceGroups.0.flavors.0.resources.0." + field);
  }

  void run_engine() {
    while (engine.next_deadline() == Instant()) engine.advance({});
  }

  Engine engine{{}};
};

TEST_F(ForeignQueues, WeightsDivideTheCapacity) {
  share_fairly();
  EXPECT_EQ(apply(queue_text("a", "weight: 3") +
                      "---\napiVersion: scheduling.incubator.k8s.io/v1alpha1\nkind: Queue\n"
                      "metadata: {name: b}\nspec: {weight: 1}\n",
                  "8"),
            "");
  EXPECT_EQ(apply(jobs_in("b", 8) + jobs_in("a", 8)), "");
  EXPECT_EQ(running_in("a"), 6);
  EXPECT_EQ(running_in("b"), 2);
}

TEST_F(ForeignQueues, TheWeightsOfAHierarchyCountAtEachLevel) {
  share_fairly();
  EXPECT_EQ(apply(queue_text("a", "", hierarchy("root/eng/a", "1/3/2")) +
                      queue_text("b", "", hierarchy("root/eng/b", "1/3/1")) +
                      queue_text("c", "", hierarchy("root/sci/c", "1/1/9")),
                  "12"),
            "");
  EXPECT_EQ(apply(jobs_in("c", 12) + jobs_in("b", 12) + jobs_in("a", 12)), "");
  EXPECT_EQ(running_in("a"), 6);
  EXPECT_EQ(running_in("b"), 3);
  EXPECT_EQ(running_in("c"), 3);
}

TEST_F(ForeignQueues, KeepToTheirCapabilityAndKeepTheirGuarantee) {
  apply(queue_text("a", "deserved: {cpu: 2}, capability: {cpu: 3}") +
            queue_text("b", "deserved: {cpu: 4}, guarantee: {resource: {cpu: 1}}") +
            queue_text("c", "dequeueStrategy: fifo"),
        "10");
  apply(jobs_in("a", 9));
  EXPECT_EQ(running_in("a"), 3);
  apply(jobs_in("c", 9));
  EXPECT_EQ(running_in("c"), 6);
  EXPECT_EQ(setting(Kind::ClusterQueue, "c", "queueingStrategy"), "StrictFIFO");
  EXPECT_EQ(setting(Kind::ClusterQueue, "b", "preemption.reclaimWithinCohort"), "Any");
}

TEST_F(ForeignQueues, ALimitOnPodsBindsOnlyItsOwnQueue) {
  apply(queue_text("a", "capability: {pods: 2}") + queue_text("b", ""), "10");
  apply(jobs_in("a", 4) + jobs_in("b", 4));
  EXPECT_EQ(running_in("a"), 2);
  EXPECT_EQ(running_in("b"), 4);
}

TEST_F(ForeignQueues, JoinThoseOfEarlierCommandsWithoutAddingQuota) {
  apply(queue_text("leaf", "parent: team, deserved: {cpu: 2}"), "10");
  EXPECT_EQ(quota(Kind::Cohort, "root"), "8");
  apply(queue_text("team", "deserved: {cpu: 5}, capability: {cpu: 6}"));
  EXPECT_EQ(setting(Kind::ClusterQueue, "leaf", "cohortName"), "team");
  EXPECT_EQ(quota(Kind::Cohort, "team"), "3");
  EXPECT_EQ(quota(Kind::Cohort, "root"), "5");
  apply(jobs_in("leaf", 9));
  EXPECT_EQ(running_in("leaf"), 6);
  apply(queue_text("other", ""), "20");
  EXPECT_EQ(quota(Kind::Cohort, "root"), "15");
}

TEST_F(ForeignQueues, ServeTheNamespacesOfTheirJobsUnlessClosed) {
  EXPECT_EQ(apply(queue_text("a", "capability: {cpu: 2}") + jobs_in("a", 3, "team") +
                  queue_text("b", "capability: {cpu: 2}") + "status: {state: Closed}\n" +
                  jobs_in("b", 1)),
            "");
  EXPECT_EQ(running_in("a"), 2);
  EXPECT_EQ(running_in("b"), 0);
}

TEST_F(ForeignQueues, GetAWarningOrAnErrorThatNamesTheCause) {
  EXPECT_THAT(apply(queue_text("a", "weight: 2")), HasSubstr("with --capacity"));
  EXPECT_THAT(apply(queue_text("a", "weight: 2"), "4"), HasSubstr("--fair-sharing"));
  const std::map<std::string, const char*> cases = {
      {queue_text("a", "reclaimable: false"), "f:5: spec.reclaimable: has no equivalent"},
      {queue_text("a", "wieght: 2"), "f:5: spec.wieght: unknown field"},
      {queue_text("a", "deserved: {cpu: lots}"), "f:5: spec.deserved[cpu]: must be a quantity"},
      {queue_text("a", "deserved: {cpu: 5}"), "entitled to 5 of \"cpu\", but the capacity is 4"},
      {queue_text("a", "parent: b") + queue_text("b", "parent: a"), "form a circle"},
      {queue_text("a", "", hierarchy("root/x/a", "1/2")), "one weight for each part"},
      {jobs_in("a", 1), "--capacity is for the Queues"},
  };
  for (const auto& [text, expected] : cases) EXPECT_THAT(apply(text, "4"), HasSubstr(expected));
}

TEST_F(ForeignQueues, LeaveACohortOfOthersAlone) {
  engine.apply({{test::create(test::cohort("root").cpu(4))}}, {}).value();
  EXPECT_THAT(apply(queue_text("a", ""), "9"), HasSubstr("was not made from a Queue"));
  EXPECT_EQ(quota(Kind::Cohort, "root"), "4");
}

}  // namespace
}  // namespace sluice::manifests
