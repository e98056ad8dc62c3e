// Kueue's kinds in v1beta1, and sluice's own subresources.

#include <gmock/gmock.h>

#include "tests/support/kube_api.h"

namespace sluice::test {
namespace {

const std::string older = "/apis/kueue.x-k8s.io/v1beta1";
const std::string older_workloads = older + "/namespaces/default/workloads";

class KubeVersions : public testing::Test {
 protected:
  KubeVersions() { api.create_queue(1); }

  KubeServer api;
};

TEST_F(KubeVersions, BothAreDiscoveredAndTheNewerIsPreferred) {
  for (const std::string group : {"kueue.x-k8s.io", "visibility.kueue.x-k8s.io"}) {
    const Answer found = api.get("/apis/" + group);
    EXPECT_EQ(found["preferredVersion.version"] + found["versions.1.version"], "v1beta2v1beta1");
  }
  EXPECT_EQ(
      api.get(
          "/apis/visibility.kueue.x-k8s.io/v1beta1/clusterqueues/q/pendingworkloads")["apiVersion"],
      "visibility.kueue.x-k8s.io/v1beta1");
}

TEST_F(KubeVersions, AClusterQueueIsOneObjectInBoth) {
  const Answer created = api.post(older + "/clusterqueues?fieldValidation=Strict", R"(
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: a}
spec: {cohort: all, admissionChecks: [budget], flavorFungibility: {whenCanBorrow: Borrow}})");
  EXPECT_EQ(created["spec.cohort"] + created["spec.flavorFungibility.whenCanBorrow"], "allBorrow");
  const Answer newer = api.get(kueue + "/clusterqueues/a");
  EXPECT_EQ(newer["spec.cohortName"] + newer["spec.flavorFungibility.whenCanBorrow"],
            "allMayStopSearch");
  EXPECT_EQ(newer["spec.admissionChecksStrategy.admissionChecks"], R"([{"name":"budget"}])");

  const std::string path = older + "/clusterqueues/a";
  EXPECT_EQ(api.send("PUT", path + "?fieldValidation=Strict",
                     api.get(path).message.body)["metadata.generation"],
            "1");
  EXPECT_EQ(api.merge(path, "spec: {cohort: other, admissionChecks: [audit]}")
                ["spec.admissionChecksStrategy.admissionChecks"],
            R"([{"name":"audit"}])");
  EXPECT_EQ(api.get(kueue + "/clusterqueues/a")["spec.cohortName"], "other");
  api.send("PATCH", path, "[{op: remove, path: /spec/cohort}]", "json-patch+json");
  EXPECT_EQ(api.get(kueue + "/clusterqueues/a")["spec.cohortName"], "null");
  api.apply(path + "?fieldManager=git",
            "{apiVersion: kueue.x-k8s.io/v1beta1, kind: ClusterQueue, spec: {cohort: applied}}");
  EXPECT_EQ(api.get(kueue + "/clusterqueues/a")["spec.cohortName"], "applied");
}

TEST_F(KubeVersions, AWorkloadKeepsItsClassAndEachWatchItsVersion) {
  api.post(older + "/workloadpriorityclasses", "{metadata: {name: high}, value: 7}");
  KubeWatch newer_watch = api.watch(workloads + "?watch=true");
  KubeWatch older_watch = api.watch(older_workloads + "?watch=true");
  const Answer created = api.post(older_workloads, R"(
metadata: {name: a}
spec:
  queueName: q
  priorityClassName: high
  priorityClassSource: kueue.x-k8s.io/workloadpriorityclass
  podSets: [{name: main, count: 1, template: {spec: {containers: [{name: a}]}}}])");
  EXPECT_EQ(created["spec.priority"], "7");
  EXPECT_EQ(at(newer_watch.next(), "object.spec.priorityClassRef.kind"), "WorkloadPriorityClass");
  EXPECT_EQ(at(older_watch.next(), "object.spec.priorityClassName"), "high");
  const Answer list = api.get(older_workloads);
  EXPECT_EQ(list["apiVersion"] + list["items.0.spec.priorityClassRef"],
            "kueue.x-k8s.io/v1beta1null");
  EXPECT_EQ(api.get(older + "/namespaces/default/localqueues/q")["status.flavorUsage.0.name"], "f");

  api.merge(older_workloads + "/a/status", "status: {reclaimablePods: [{name: main, count: 1}]}");
  EXPECT_EQ(api.get(workloads + "/a")["status.reclaimablePods.0.count"], "1");
}

TEST_F(KubeVersions, AMixOfTheTwoIsRefused) {
  const std::string queues = older + "/clusterqueues";
  EXPECT_EQ(api.post(queues, "{apiVersion: kueue.x-k8s.io/v1beta2, metadata: {name: a}}").status,
            400);
  EXPECT_THAT(api.post(queues + "?fieldValidation=Strict",
                       "{metadata: {name: a}, spec: {cohort: a, cohortName: b}}")["message"],
              testing::HasSubstr("cohort"));
  for (const char* body : {"[]", "3", "{metadata: {name: a}, spec: 3}",
                           "{metadata: {name: a}, spec: {admissionChecks: [{}]}}"}) {
    EXPECT_THAT(api.post(queues, body).status, testing::AnyOf(400, 422)) << body;
  }
}

TEST_F(KubeVersions, SubresourcesExplainAndAreOnlyRead) {
  api.post(workloads, workload("name: a"));
  api.post(workloads, workload("name: b"));
  const Answer explanation = api.get(workloads + "/b/explanation");
  EXPECT_EQ(explanation["kind"], "Explanation");
  EXPECT_EQ(explanation["reason"],
            api.get("/sluice/v1/namespaces/default/workloads/b/explain")["reason"]);
  EXPECT_EQ(explanation["reason"], "WaitingForQuota");
  EXPECT_EQ(api.get(kueue + "/clusterqueues/q/estimates")["kind"], "Estimates");

  const Answer newest = api.get(workloads + "/a/history?limit=1");
  EXPECT_EQ(newest["items.0.object.status.conditions.Admitted.status"] + newest["more"],
            "Truetrue");
  EXPECT_EQ(api.get(workloads + "/a/history?before=" +
                    newest["items.0.object.metadata.resourceVersion"])["items.0.cause"],
            "created");
  EXPECT_EQ(api.get(workloads + "/none/explanation").status, 404);
  EXPECT_EQ(api.get(workloads + "/a/estimates").status, 404);
  EXPECT_EQ(api.send("DELETE", workloads + "/a/history").status, 405);
}

}  // namespace
}  // namespace sluice::test
