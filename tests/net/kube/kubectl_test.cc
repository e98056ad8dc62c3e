#include <gmock/gmock.h>

#include <sstream>

#include "tests/support/kube_api.h"

namespace sluice::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string flavor_yaml(const std::string& zone) {
  return "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ResourceFlavor\nmetadata: {name: g}\n"
         "spec: {nodeLabels: {zone: " +
         zone + "}}\n";
}

class Kubectl : public testing::Test {
 protected:
  void SetUp() override {
    if (!is_installed("kubectl")) GTEST_SKIP() << "kubectl is not installed";
    api.create_queue(2);
    config_ = api.kubeconfig();
  }

  // The words are split at spaces.
  Arguments command(const std::string& words) const {
    Arguments all{"kubectl", "--kubeconfig", config_, "--cache-dir", api.directory() / "cache"};
    std::istringstream stream(words);
    for (std::string word; stream >> word;) all.push_back(word);
    return all;
  }
  Exit attempt(const std::string& words, const std::string& input = {}) const {
    return run(command(words), {.input = input});
  }
  std::string kubectl(const std::string& words, const std::string& input = {}) const {
    const Exit exit = attempt(words, input);
    EXPECT_TRUE(exit.ok() && exit.err.empty()) << words << ": " << exit;
    return exit.out;
  }
  // As JSON, which kubectl expects of a file that starts with a brace.
  void create(const std::string& name, int cpu) const {
    kubectl("create -f -", to_string(yaml(workload("name: " + name, cpu))));
  }

  // Debian 12's kubectl 1.20 reads no OpenAPI 3, and knows no --subresource.
  bool is_old() const {
    return std::stoi(at(yaml(attempt("version --client -o json").out), "clientVersion.minor")) < 27;
  }

  KubeServer api;

 private:
  std::string config_;
};

TEST_F(Kubectl, FollowsAUnitFromSubmissionToDeletion) {
  create("a", 2);
  create("b", 2);
  EXPECT_THAT(kubectl("get workloads"),
              ContainsRegex("NAME +QUEUE +RESERVED IN +ADMITTED +FINISHED +AGE +PHASE +REASON +"
                            "PRIORITY +WAITED\na +q +q +True .* admitted .*\nb +q .* pending "));
  Process watching(command("get kwl b --watch"));
  watching.await_out("pending");
  Process waiting(command("wait --for=condition=Admitted workload/b --timeout=90s"));
  kubectl("delete workload a");
  EXPECT_TRUE(waiting.wait().ok());
  watching.await_out("admitted");
  EXPECT_THAT(kubectl("describe workload b"),
              ContainsRegex("Events:.*Normal +Created .*Normal +Admitted +[0-9ms]+ +sluice"));
  EXPECT_THAT(attempt("get workload a").err,
              HasSubstr("(NotFound): workloads.kueue.x-k8s.io \"a\""));
}

TEST_F(Kubectl, PrintsEveryKind) {
  create("a", 1);
  kubectl("create priorityclass high --value=-5");
  api.post(kueue + "/workloadpriorityclasses", "{metadata: {name: w}, value: 7}");
  api.post("/apis/coordination.k8s.io/v1/namespaces/default/leases",
           "{metadata: {name: l}, spec: {holderIdentity: me}}");
  api.await(kueue + "/clusterqueues/q", "status.admittedWorkloads", "1");
  const std::pair<const char*, const char*> cases[] = {
      {"get cq -o wide", "q +BestEffortFIFO +0 +1"},
      {"get lq -A", "default +q +q +0 "},
      {"get flavors,cohorts,ac", "f +[0-9]"},
      {"get wpc", "w +7"},
      {"get pc", "high +-5 +false"},
      {"get ns", "default +Active"},
      {"get leases", "l +me"},
      {"get events -o wide --field-selector involvedObject.name=a",
       "Admitted +workload/a +.*sluice"},
      {"get workloads --sort-by=.spec.priority --chunk-size=1", "a +q"},
      {"describe clusterqueue q", "Nominal Quota: +2"},
      {"describe namespace default", "Status: +Active"},
      {"describe priorityclass high", "Value: +-5"},
      {"api-resources", "workloads +kwl"},
  };
  for (const auto& [words, pattern] : cases) EXPECT_THAT(kubectl(words), ContainsRegex(pattern));
  EXPECT_THAT(attempt("version").out, HasSubstr("+sluice"));
}

TEST_F(Kubectl, AppliesAndEdits) {
  const std::string zone = "get flavor g -o jsonpath={.spec.nodeLabels.zone}";
  EXPECT_THAT(kubectl("apply -f -", flavor_yaml("a")), HasSubstr("created"));
  EXPECT_THAT(kubectl("apply -f -", flavor_yaml("a")), HasSubstr("unchanged"));
  kubectl("apply -f -", flavor_yaml("b"));
  EXPECT_EQ(kubectl(zone), "b");
  kubectl(
      R"(patch flavor g --type json -p [{"op":"replace","path":"/spec/nodeLabels/zone","value":"c"}])");
  EXPECT_EQ(kubectl(zone), "c");
  kubectl("replace -f -", flavor_yaml("d"));
  kubectl("label flavor g k=v");
  EXPECT_EQ(kubectl("get flavors -l k=v -o jsonpath={.items[*].spec.nodeLabels.zone}"), "d");
  kubectl("apply -f -", R"({"apiVersion":"v1","kind":"List","items":[)" +
                            to_string(yaml(workload("name: listed"))) + "]}");
  EXPECT_EQ(api.get(workloads).names(), "listed");
}

TEST_F(Kubectl, AppliesOnTheServer) {
  kubectl("apply -f -", flavor_yaml("a"));
  kubectl("apply --server-side -f -", flavor_yaml("b"));
  const std::string as_other = "apply --server-side --field-manager other -f -";
  EXPECT_THAT(attempt(as_other, flavor_yaml("c")).err, HasSubstr("conflict"));
  kubectl(as_other + " --force-conflicts", flavor_yaml("c"));
  EXPECT_EQ(api.get(kueue + "/resourceflavors/g")["spec.nodeLabels.zone"], "c");
}

TEST_F(Kubectl, CreatesAndDeletesANamespaceWithAllThatIsInIt) {
  kubectl("create namespace team");
  kubectl("label namespace team tier=gold");
  kubectl("create -n team -f -", to_string(yaml(workload("name: a"))));
  kubectl("delete namespace team");
  EXPECT_EQ(api.get(kueue + "/workloads").names(), "");
}

TEST_F(Kubectl, ShowsWhichFieldIsWrong) {
  EXPECT_THAT(attempt("create -f -", to_string(yaml(workload("name: a", -1)))).err,
              HasSubstr("The Workload \"a\" is invalid: spec.podSets[0]"));
  EXPECT_THAT(attempt("apply -f -", flavor_yaml("a") + "sepc: {}").err, HasSubstr("sepc"));
}

TEST_F(Kubectl, ExplainsDiffsAndPatchesAStatus) {
  if (is_old()) GTEST_SKIP() << "it takes kubectl 1.27 or later";
  EXPECT_THAT(kubectl("explain workloads.spec"), HasSubstr("queueName"));
  EXPECT_THAT(kubectl("explain cq.spec.preemption"), HasSubstr("withinClusterQueue"));
  for (const std::string kind : {"lq", "cohorts", "flavors", "ac", "leases", "ns"}) {
    EXPECT_THAT(kubectl("explain " + kind + ".spec"), HasSubstr("FIELDS:"));
  }
  kubectl("apply -f -", flavor_yaml("a"));
  EXPECT_THAT(attempt("diff -f -", flavor_yaml("b")).out,
              ContainsRegex("- +zone: a\n\\+ +zone: b"));
  EXPECT_EQ(kubectl("diff -f -", flavor_yaml("a")), "");

  create("a", 2);
  create("b", 2);
  kubectl(R"(patch workload a --subresource status --type merge -p {"status":{"conditions":[)"
          R"({"type":"Finished","status":"True","reason":"Done","message":"",)"
          R"("lastTransitionTime":")" +
          time_now() + R"("}]}})");
  EXPECT_THAT(kubectl("get workloads"), ContainsRegex("a .* finished .*\nb .* admitted "));
}

}  // namespace
}  // namespace sluice::test
