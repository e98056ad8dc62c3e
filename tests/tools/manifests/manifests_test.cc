#include "tools/manifests/manifests.h"

#include <gmock/gmock.h>

#include "storage/codec/json/objects.h"
#include "tests/support/temporary_directory.h"

namespace sluice::manifests {
namespace {

std::string kueue(const std::string& kind, const std::string& rest,
                  const char* version = "v1beta2") {
  return std::string("apiVersion: kueue.x-k8s.io/") + version + "\nkind: " + kind + "\n" + rest +
         "\n";
}

// The objects as lines of JSON, or the error.
std::string objects_in(const std::string& text, const Options& options = {}) {
  const Result<File> file = read_text("f.yaml", text, options);
  if (!file) return to_string(file.error());
  std::string lines;
  for (const FileObject& entry : file->entries) codec::write_object(lines += '\n', entry.object);
  return lines;
}

const std::string clean_unit =
    kueue("Workload", R"(metadata: {name: "7", labels: {v: "1.10", id: "007"}}
spec:
  active: false
  podSets: [{count: 2, template: {spec: {nodeSelector: {gpu: "true"}, containers: [{args: ["1"]}]}}}])");

TEST(Manifest, AsPeopleSaveItMeansTheSameAsACleanOne) {
  const std::string expected = objects_in(clean_unit);
  ASSERT_THAT(expected, testing::HasSubstr(R"("name":"7","namespace":"default")"));
  EXPECT_EQ(objects_in(kueue("Workload", R"(metadata: {name: 7, labels: {v: 1.10, id: 007}}
spec:
  active: no
  podSets: [{count: "2", template: {spec: {nodeSelector: {gpu: true}, containers: [{args: [1]}]}}}])")),
            expected);
  EXPECT_EQ(objects_in(kueue("WorkloadList", R"(items:
- metadata:
    {name: "7", labels: {v: "1.10", id: "007"}, uid: 00000000-0000-0000-0000-000000000001,
     resourceVersion: "9", generation: 2, creationTimestamp: 2030-01-01T00:00:00Z, managedFields: [{}],
     finalizers: [kueue.x-k8s.io/resource-in-use],
     annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}}
  spec:
    active: false
    podSets:
    - {count: 2,
       template: {spec: {nodeSelector: {gpu: "true"}, containers: [{args: ["1"]}]}}}
  status: {conditions: [{type: Admitted, status: "True"}]})")),
            expected);
}

TEST(Manifest, KeepsItsStateForAnImport) {
  EXPECT_THAT(
      objects_in(clean_unit + "status: {admission: {clusterQueue: q}}", {.with_state = true}),
      testing::HasSubstr(R"("admission":{"clusterQueue":"q")"));
}

TEST(Manifest, OfTheEarlierKueueVersionIsUpgraded) {
  EXPECT_EQ(objects_in(kueue("ClusterQueue", R"(metadata: {name: q}
spec: {cohort: c, admissionChecks: [a], flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}})",
                             "v1beta1")),
            objects_in(kueue("ClusterQueue", R"(metadata: {name: q}
spec: {cohortName: c, admissionChecksStrategy: {admissionChecks: [{name: a}]},
       flavorFungibility: {whenCanPreempt: MayStopSearch}})")));
  EXPECT_THAT(objects_in(kueue("Workload", R"(metadata: {name: u}
spec: {podSets: [{}], priorityClassName: p, priorityClassSource: kueue.x-k8s.io/workloadpriorityclass})",
                               "v1beta1")),
              testing::HasSubstr(R"("kind":"WorkloadPriorityClass","name":"p")"));
}

TEST(Manifest, WithAMistakeIsRefusedWithFileAndLine) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"# nothing\n---\n", "f.yaml: there is no object in it"},
      {"a: 1\na: 2", "f.yaml:2: the key \"a\" is there twice"},
      {"just words", "f.yaml:1: expected an object with apiVersion and kind, not the string"},
      {"apiVersion: v1\nkind: Secret",
       "f.yaml:2: kind: \"Secret\" is unknown; the kinds are .*Workload.*PodGroup"},
      {kueue("Cohort", "metadata:\n  generateName: Team-"), "f.yaml:4: .*metadata.generateName: "},
      {kueue("Topology", ""), "f.yaml:2: kind: sluice does not support topology-aware scheduling"},
      {kueue("Cohort", "", "v2"), "f.yaml:1: apiVersion: must be kueue.x-k8s.io/v1beta2"},
      {clean_unit + "---\n" + kueue("LocalQueue", "metadata: {name: q}\nspec:\n  clusterqueue: c"),
       "f.yaml:12: spec.clusterqueue: unknown field; the fields here include clusterQueue"},
      {kueue("WorkloadList",
             "items:\n- metadata: {name: u}\n  spec:\n    podSets:\n    - count: -1"),
       "f.yaml:7: .*spec.podSets.0..count: must be 0 or more"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_THAT(objects_in(text), testing::ContainsRegex(expected));
  }
}

TEST(Manifest, GetsAWarningForWhatDoesNothingHere) {
  const auto warnings_of = [](const std::string& text) {
    return read_text("f", text).value().warnings;
  };
  const auto one_with = [](const char* part) {
    return testing::ElementsAre(testing::HasSubstr(part));
  };
  EXPECT_THAT(warnings_of("apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\n"
                          "metadata: {name: p}\nvalue: 1\npreemptionPolicy: Never"),
              one_with("f:5: preemptionPolicy: is ignored"));
  EXPECT_THAT(warnings_of(kueue("Workload",
                                "metadata: {name: u, annotations: "
                                "{kueue.x-k8s.io/priority-boost: '5'}}\n"
                                "spec: {podSets: [{}]}")),
              one_with("priority-boost]: has no equivalent"));
  EXPECT_THAT(warnings_of(kueue("Cohort", "metadata: {name: c}\n---") +
                          kueue("Cohort", "metadata: {name: c}\nspec: {parentName: p}")),
              one_with("f:7: metadata.name: it replaces the one at f:1"));
}

TEST(Manifest, PlacesTheRefusalOfAServer) {
  const File file = read_text("f.yaml", clean_unit + "---\n" + clean_unit).value();
  Error refusal{.message = "is frozen",
                .field = "spec.podSets",
                .subject = file.entries[1].object.key(),
                .operation = 1};
  EXPECT_EQ(to_string(file.locate(refusal)), "f.yaml:13: unit default/7: spec.podSets: is frozen");
  EXPECT_EQ(to_string(file.locate({.message = "the disk is full"})), "f.yaml: the disk is full");
}

TEST(Manifests, InADirectoryAreReadByName) {
  const test::TemporaryDirectory directory;
  for (const auto* name : {"b.yml", "a/z.YAML", ".git/c.yaml", "notes.txt"}) {
    directory.write(name, clean_unit);
  }
  directory.write("empty.json", "\n");
  const std::vector<File> files = read_files(std::vector{directory.path()}, {.ns = "team"}).value();
  ASSERT_EQ(files.size(), 2U);
  EXPECT_TRUE(files[0].name == directory / "a/z.YAML" && files[1].name == directory / "b.yml");
  EXPECT_EQ(files[0].entries[0].object.key().ns, "team");
  EXPECT_THAT(read_files(std::vector{directory / "none"}).error().message,
              testing::EndsWith("none: No such file or directory"));
}

}  // namespace
}  // namespace sluice::manifests
