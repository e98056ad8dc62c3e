#include <gmock/gmock.h>

#include "engine/model/limits.h"
#include "tests/support/kube_api.h"

namespace sluice::test {
namespace {

using testing::HasSubstr;

const std::string unit_a = workloads + "/a";
const std::string type_of_unit = "apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, ";

std::string condition_yaml(const std::string& type, const std::string& status,
                           const std::string& reason) {
  return "{type: " + type + ", status: '" + status + "', reason: " + reason +
         ", message: '', lastTransitionTime: '" + time_now() + "'}";
}

// As Go clients send it.
std::string status_intent(const std::string& name, const std::string& status) {
  return "{" + type_of_unit + "metadata: {name: " + name + "}, spec: {podSets: null}, status: {" +
         status + "}}";
}

class KubeWrites : public testing::Test {
 protected:
  KubeWrites() { api.create_queue(4); }

  std::string phase(const std::string& name) const {
    return api.get(workloads + "/" + name,
                   "application/json;as=Table;v=v1;g=meta.k8s.io")["rows.0.cells.6"];
  }

  KubeServer api;
};

TEST_F(KubeWrites, BothApisShowOneState) {
  const Answer created = api.post(workloads, workload("generateName: job-"));
  ASSERT_EQ(created.status, 201);
  EXPECT_EQ(created["metadata.generation"], "1");
  const std::string name = created["metadata.name"];
  ASSERT_TRUE(api.sluice({"finish", name}).ok());
  codec::Json served = api.get(workloads + "/" + name).body;
  served.edit("metadata").take("managedFields");
  EXPECT_EQ(yaml(api.sluice({"get", "unit", name, "-o", "json"}).out), served);
}

TEST_F(KubeWrites, EachRouteWritesOnlyItsOwnPart) {
  api.post(workloads, workload("name: a"));
  const std::string both =
      "{metadata: {labels: {by: %}}, status: {reclaimablePods: [{name: main, "
      "count: 1}]}}";
  const auto by = [&](const char* who) {
    return std::string(both).replace(both.find('%'), 1, who);
  };
  EXPECT_EQ(api.merge(unit_a, by("main"))["status.reclaimablePods"], "null");
  const Answer status = api.merge(unit_a + "/status", by("status"));
  EXPECT_EQ(status["status.reclaimablePods.0.count"], "1");
  EXPECT_EQ(status["metadata.labels.by"], "main");
}

TEST_F(KubeWrites, WritingBackWhatWasReadChangesNothing) {
  api.post(workloads, workload("name: a"));
  const Answer read = api.get(unit_a);
  for (const std::string& target : {unit_a, unit_a + "/status"}) {
    EXPECT_EQ(api.send("PUT", target, read.message.body).body, read.body);
    EXPECT_EQ(api.merge(target, "{}").body, read.body);
  }
}

TEST_F(KubeWrites, RefusalsSayWhyAndLeaveNoTrace) {
  api.post(workloads, workload("name: a"));
  const codec::Json before = api.get(unit_a).body;
  const std::string status = unit_a + "/status";
  const std::string stale = "{metadata: {resourceVersion: '1'}}";
  const struct {
    Answer answer;
    const char* code_and_reason;
    const char* words;
  } cases[] = {
      {api.post(workloads, workload("name: a")), "409 AlreadyExists", "\"a\" already exists"},
      {api.post(workloads, workload("name: B")), "422 Invalid", "metadata.name"},
      {api.post(workloads, workload("name: b", -1)), "422 Invalid", "spec.podSets[0]"},
      {api.post(workloads, workload("name: b, namespace: x")), "400 BadRequest", "namespace"},
      {api.post(workloads, workload("name: b, resourceVersion: '5'")), "400 BadRequest",
       "resourceVersion"},
      {api.post(workloads + "?fieldValidation=Strict", workload("name: b, lables: {}")),
       "400 BadRequest", "metadata.lables"},
      {api.post(workloads + "?dryRun=yes", workload("name: b")), "400 BadRequest", "dryRun"},
      {api.post(kueue + "/namespaces/x/workloads", workload("name: b")), "404 NotFound",
       "namespaces \"x\" not found"},
      {api.post(kueue + "/workloads", workload("name: b")), "404 NotFound", "POST"},
      {api.post(kueue + "/resourceflavors", "{metadata: {name: t}, spec: {topologyName: t}}"),
       "422 Invalid", "spec.topologyName"},
      {api.post(unit_a, workload("name: a")), "405 MethodNotAllowed", "POST"},
      {api.send("POST", workloads, workload("name: b"), "xml"), "415 UnsupportedMediaType", "json"},
      {api.send("PUT", unit_a, workload("name: a")), "422 Invalid", "metadata.resourceVersion"},
      {api.send("PUT", unit_a, workload("name: a, resourceVersion: '1'")), "409 Conflict", "\"a\""},
      {api.send("PUT", workloads + "/b", workload("name: b, resourceVersion: '1'")), "404 NotFound",
       "workloads.kueue.x-k8s.io \"b\" not found"},
      {api.merge(unit_a, "{metadata: {name: b}}"), "400 BadRequest", "name"},
      {api.merge(unit_a, stale), "409 Conflict", "\"a\""},
      {api.merge(status, stale), "409 Conflict", "\"a\""},
      {api.merge(status, "{metadata: {uid: other}}"), "409 Conflict", "\"a\""},
      {api.merge(unit_a + "?force=true", "{}"), "422 Invalid", "force"},
      {api.send("PATCH", unit_a, "{}", "strategic-merge-patch+json"), "415 UnsupportedMediaType",
       "merge-patch"},
      {api.send("PATCH", unit_a, "[{op: test, path: /spec/queueName, value: x}]",
                "json-patch+json"),
       "422 Invalid", "/spec/queueName"},
      {api.send("PATCH", unit_a, "[{op: replace, path: /spec/podSets/0/count, value: 2}]",
                "json-patch+json"),
       "422 Invalid", "spec.podSets"},
      {api.apply(status, status_intent("a", "")), "422 Invalid", "fieldManager"},
      {api.apply(status + "?fieldManager=m&force=true",
                 status_intent("a, resourceVersion: '1'", "")),
       "409 Conflict", "\"a\""},
      {api.apply(workloads + "/b/status?fieldManager=m", status_intent("b", "")), "404 NotFound",
       "\"b\""},
      {api.send("DELETE", unit_a, "{preconditions: {uid: x}}"), "409 Conflict", "\"a\""},
      {api.send("DELETE", unit_a, "{dryRun: All}"), "400 BadRequest", "dryRun"},
  };
  for (const auto& [answer, code_and_reason, words] : cases) {
    EXPECT_EQ(std::to_string(answer.status) + " " + answer["reason"], code_and_reason)
        << answer[""];
    EXPECT_THAT(answer["message"], HasSubstr(words));
  }
  EXPECT_EQ(api.get(workloads).body["items"], codec::Json::array({before}));
}

TEST_F(KubeWrites, BrokenBodiesGetAStatus) {
  const std::string bodies[] = {"",
                                "{",
                                "[]",
                                "7",
                                "{\"metadata\":{\"name\":\"\xff\"}}",
                                "{\"metadata\":[]}",
                                std::string(100'000, '[')};
  for (const std::string& body : bodies) {
    EXPECT_EQ(api.exchange(http::format_request("POST", workloads, "", body))["code"], "400")
        << body.substr(0, 40);
  }
  const std::string huge(limits::request_bytes_max + 1, ' ');
  EXPECT_EQ(api.exchange(http::format_request("POST", workloads, "", huge))["reason"],
            "RequestEntityTooLarge");
}

TEST_F(KubeWrites, DryRunsAndWarnings) {
  const Answer tried = api.post(workloads + "?dryRun=All", workload("name: a, \"x\\r\\ny\": 1"));
  EXPECT_EQ(tried.status, 201);
  EXPECT_THAT(std::string(tried.message.header("warning")),
              HasSubstr(R"(299 - "unknown field \"metadata.x)"));
  EXPECT_EQ(api.get(unit_a).status, 404);
  api.post(workloads, workload("name: a"));
  const Answer before = api.get(unit_a);
  const Answer patched = api.merge(unit_a + "?dryRun=All", "{metadata: {labels: {k: v}}}");
  EXPECT_EQ(patched["metadata.labels.k"], "v");
  EXPECT_EQ(patched["metadata.resourceVersion"], before["metadata.resourceVersion"]);
  EXPECT_EQ(api.send("DELETE", unit_a, "{dryRun: [All]}").status, 200);
  EXPECT_EQ(api.send("DELETE", workloads + "?dryRun=All").names(), "a");
  EXPECT_EQ(api.get(unit_a).body, before.body);
}

TEST_F(KubeWrites, AnAnswerHasItsOwnFormWhateverAWatchWasSent) {
  KubeWatch watch = api.watch(workloads + "?watch=true");
  api.post(workloads, workload("name: a", 5));
  while (at(watch.next(), "object.status.conditions") == "null") continue;
  const Answer labelled = api.merge(unit_a, "{metadata: {labels: {k: one}}}");
  EXPECT_EQ(labelled.body, watch.next()["object"]);
  EXPECT_EQ(labelled.body, api.get(unit_a).body);
  EXPECT_EQ(
      api.merge(unit_a + "?dryRun=All", "{metadata: {labels: {k: two}}}")["metadata.labels.k"],
      "two");
  const std::string older = "/apis/kueue.x-k8s.io/v1beta1/namespaces/default/workloads/a";
  EXPECT_EQ(api.merge(older, "{metadata: {labels: {k: three}}}")["apiVersion"],
            "kueue.x-k8s.io/v1beta1");
}

TEST_F(KubeWrites, AnOwnerCompletesAnEvictionByOmissionEvenAfterARestart) {
  api.post(workloads, workload("name: a", 4));
  api.post(workloads, workload("name: urgent", 4, 100));
  ASSERT_EQ(phase("a"), "evicting");
  api.restart();

  const std::string released =
      status_intent("a", "conditions: [" + condition_yaml("QuotaReserved", "False", "Pending") +
                             ", " + condition_yaml("Evicted", "True", "Preempted") + ", " +
                             condition_yaml("Admitted", "False", "NoReservation") + "]");
  EXPECT_EQ(api.apply(unit_a + "/status?fieldManager=other", released).status, 409);
  EXPECT_EQ(api.apply(unit_a + "/status?fieldManager=kueue-admission&force=true",
                      released)["status.admission"],
            "null");
  EXPECT_EQ(phase("urgent"), "admitted");

  const Answer finished = api.apply(
      workloads + "/urgent/status?fieldManager=kueue-job-controller-Finished&force=true",
      status_intent("urgent", "conditions: [" + condition_yaml("Finished", "True", "Done") + "]"));
  EXPECT_EQ(finished["status.conditions.Admitted.status"], "True");
  EXPECT_EQ(phase("urgent") + " " + phase("a"), "finished admitted");
}

TEST_F(KubeWrites, OwnershipOfFieldsSurvivesARestart) {
  const std::string flavor = kueue + "/resourceflavors/g?fieldManager=";
  const auto with = [](const std::string& labels) {
    return "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: g, "
           "labels: {" +
           labels + "}}}";
  };
  EXPECT_EQ(api.apply(flavor + "one", with("a: x, b: x")).status, 201);
  EXPECT_EQ(api.apply(flavor + "two", with("c: x")).status, 200);
  api.restart();
  EXPECT_EQ(api.apply(flavor + "two", with("a: y"))["details.causes.0.reason"],
            "FieldManagerConflict");
  EXPECT_EQ(api.apply(flavor + "one", with("a: x"))["metadata.labels"], R"({"a":"x","c":"x"})");
}

TEST_F(KubeWrites, AnApplyListsAllItsConflicts) {
  const auto apply = [&](const std::string& manager, const std::string& labels) {
    return api.apply(kueue + "/resourceflavors/g?fieldManager=" + manager,
                     "{metadata: {name: g, labels: {" + labels + "}}}");
  };
  apply("one", "a: x, c: x");
  apply("two", "b: x");
  EXPECT_EQ(apply("new", "b: z")["message"],
            R"(Apply failed with 1 conflict: conflict with "two": .metadata.labels.b)");
  const Answer refusal = apply("new", "a: z, b: z, c: z, d: z");
  EXPECT_EQ(refusal.status, 409);
  EXPECT_EQ(refusal["message"],
            "Apply failed with 3 conflicts: conflicts with \"one\":\n- .metadata.labels.a\n"
            "- .metadata.labels.c\nconflicts with \"two\":\n- .metadata.labels.b");
  EXPECT_EQ(refusal["details.causes.2.field"] + ' ' + refusal["details.causes.2.message"],
            R"(.metadata.labels.b conflict with "two")");
}

TEST_F(KubeWrites, AnAdmissionThatDoesNotFitIsRefused) {
  api.merge(kueue + "/clusterqueues/q", "{metadata: {annotations: {sluice/admission: external}}}");
  const auto reserve = [&](const std::string& name) {
    api.post(workloads, workload("name: " + name, 3));
    return api.merge(workloads + "/" + name + "/status",
                     "{status: {conditions: [" + condition_yaml("QuotaReserved", "True", "Fits") +
                         "], admission: {clusterQueue: q, podSetAssignments: [{name: main, "
                         "flavors: {cpu: f}, resourceUsage: {cpu: '3'}}]}}}");
  };
  EXPECT_EQ(reserve("a").status, 200);
  EXPECT_EQ(reserve("b").status, 422);
  EXPECT_EQ(phase("a") + " " + phase("b"), "admitted pending");
}

TEST_F(KubeWrites, AFlavorThatListsOtherResourcesThanItsGroupIsRefused) {
  const auto post_with = [&](const std::string& resources) {
    return api.post(kueue + "/clusterqueues",
                    "{metadata: {name: r}, spec: {resourceGroups: [{coveredResources: [a, b], "
                    "flavors: [{name: f, resources: [" +
                        resources + "]}]}]}}");
  };
  const std::string one = "{name: a, nominalQuota: 1}";
  const std::string two = one + ", {name: b, nominalQuota: 1}";
  for (const std::string& resources : {two + ", {name: c, nominalQuota: 1}", one, std::string()}) {
    const Answer refusal = post_with(resources);
    EXPECT_EQ(refusal.status, 422);
    EXPECT_THAT(refusal["message"], HasSubstr("spec.resourceGroups[0].flavors[0].resources"));
    EXPECT_EQ(api.get(kueue + "/clusterqueues").names(), "q");
  }
  EXPECT_EQ(post_with(two).status, 201);
}

TEST_F(KubeWrites, AReclaimableCountThatFallsIsRefused) {
  codec::Json four_pods = yaml(workload("name: a"));
  four_pods.edit("spec").set(
      "podSets", yaml("[{name: main, count: 4, template: {spec: {containers: [{name: c, image: i, "
                      "resources: {requests: {cpu: '1'}}}]}}}]"));
  ASSERT_EQ(api.post(workloads, to_string(four_pods)).status, 201);
  const auto report = [&](const std::string& pods) {
    return api.merge(unit_a + "/status", "{status: {reclaimablePods: " + pods + "}}").status;
  };
  EXPECT_EQ(report("[{name: main, count: 2}]"), 200);
  const codec::Json before = api.get(unit_a).body;
  EXPECT_EQ(report("[{name: main, count: 1}]"), 422);
  EXPECT_EQ(report("null"), 422);
  EXPECT_EQ(api.get(unit_a).body, before);
  EXPECT_EQ(report("[{name: main, count: 3}]"), 200);
  api.await(kueue + "/clusterqueues/q", "status.flavorsReservation.0.resources.0.total", "1");
}

TEST_F(KubeWrites, OnlyItsHolderFinishesAClaimedUnit) {
  codec::Json unit = yaml(workload("name: a"));
  unit.edit("spec").set("claimPolicy", codec::Json::object());
  api.post(workloads, to_string(unit));
  ASSERT_TRUE(api.sluice({"claim", "a", "--lease", "1h"}).ok());
  const auto finish = [&](const std::string& more) {
    const std::string done = condition_yaml("Finished", "True", "Done");
    return api.merge(unit_a + "/status", "{status: {conditions: [" + done + "]" + more + "}}")
        .status;
  };
  EXPECT_EQ(finish(""), 409);
  EXPECT_EQ(finish(", epoch: '1'"), 409);
  EXPECT_EQ(finish(", epoch: '" + api.get(unit_a)["status.epoch"] + "'"), 200);
}

TEST_F(KubeWrites, TakesYaml) {
  const auto post = [&](const std::string& body) {
    return api
        .exchange(http::format_request("POST", kueue + "/resourceflavors",
                                       "Content-Type: application/yaml\r\n", body))
        .status;
  };
  EXPECT_EQ(post("# A comment\r\nmetadata:\r\n  name: g\r\n"), 201);
  EXPECT_EQ(post("metadata: {name: h}\n---\nmetadata: {name: i}\n"), 400);
  EXPECT_EQ(post("metadata: {name: h}\n#" + std::string(limits::mib, ' ')), 413);
}

TEST_F(KubeWrites, FinalizersHoldAnObjectAndItsNamespace) {
  const std::string team = "/api/v1/namespaces/team";
  const std::string units = kueue + "/namespaces/team/workloads";
  api.post("/api/v1/namespaces", "{metadata: {name: team}}");
  api.post(units, workload("name: plain"));
  api.post(units, workload("name: held, finalizers: [example.com/hold]"));
  EXPECT_EQ(api.send("DELETE", units + "/plain")["status"], "Success");
  EXPECT_EQ(api.send("DELETE", team)["status.phase"], "Terminating");
  api.await(units + "/held", "metadata.deletionGracePeriodSeconds", "0");
  EXPECT_EQ(api.post(units, workload("name: late"))["details.causes.0.reason"],
            "NamespaceTerminating");
  EXPECT_EQ(api.merge(units + "/held", "{metadata: {finalizers: null}}").status, 200);
  api.await(team, "code", "404");
}

TEST_F(KubeWrites, DeletesACollectionBySelector) {
  api.post(workloads, workload("name: a, labels: {old: 'yes'}"));
  api.post(workloads, workload("name: b"));
  EXPECT_EQ(api.send("DELETE", workloads + "?labelSelector=old").names(), "a");
  EXPECT_EQ(api.send("DELETE", workloads + "?labelSelector=old")["items"], "[]");
  EXPECT_EQ(api.get(workloads).names(), "b");
}

TEST_F(KubeWrites, ATolerationComesBackAsItWasSent) {
  const std::string sent =
      R"([{"key":"a","value":"1"},{"key":"b","operator":"Equal"},{"operator":"Exists"}])";
  api.post(kueue + "/resourceflavors", "{metadata: {name: g}, spec: {tolerations: " + sent + "}}");
  api.restart();
  const Answer labelled = api.merge(kueue + "/resourceflavors/g", "{metadata: {labels: {a: b}}}");
  EXPECT_EQ(labelled["spec.tolerations"], sent);
}

TEST_F(KubeWrites, ALocalQueueWithoutAClusterQueueIsInactive) {
  const std::string queues = kueue + "/namespaces/default/localqueues";
  ASSERT_EQ(api.post(queues, "{metadata: {name: lone}}").status, 201);
  api.post(workloads, "{metadata: {name: a}, spec: {queueName: lone, podSets: [{}]}}");
  api.restart();
  api.await(queues + "/lone", "status.conditions.Active.reason", "ClusterQueueDoesNotExist");
  api.await(unit_a, "status.conditions.QuotaReserved.reason", "Misconfigured");
  EXPECT_EQ(api.send("DELETE", queues + "/lone").status, 200);
}

TEST_F(KubeWrites, APutCreatesALease) {
  const std::string leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases/";
  const auto put = [&](const std::string& name, const std::string& more) {
    return api
        .send("PUT", leases + name,
              "{metadata: {name: " + name + more + "}, spec: {holderIdentity: me}}")
        .status;
  };
  EXPECT_EQ(put("a", ""), 201);
  EXPECT_EQ(api.get(leases + "a")["spec.holderIdentity"], "me");
  EXPECT_EQ(put("a", ""), 422);  // An update still needs the resourceVersion.
  EXPECT_EQ(put("b", ", resourceVersion: '7'"), 201);
  EXPECT_EQ(put("c", ", uid: " + api.get(leases + "a")["metadata.uid"]), 409);
  EXPECT_EQ(api.merge(leases + "c", "{}").status, 404);
}

TEST_F(KubeWrites, EventsAreOneStoreInTwoGroups) {
  const std::string events = "/apis/events.k8s.io/v1/namespaces/default/events";
  ASSERT_EQ(api.post(events,
                     "{metadata: {name: e.1}, eventTime: '2026-01-01T00:00:00.000001Z', "
                     "regarding: {kind: Job, name: j, namespace: default}, note: hello, "
                     "type: Normal, reason: Said, action: Say, reportingController: c, "
                     "reportingInstance: i}")
                .status,
            201);
  api.send("PATCH", events + "/e.1",
           "{series: {count: 2, lastObservedTime: '2026-01-01T00:00:01.000000Z'}}",
           "strategic-merge-patch+json");
  const Answer core = api.get("/api/v1/namespaces/default/events/e.1");
  EXPECT_EQ(core["message"] + core["involvedObject.name"] + core["series.count"], "helloj2");
}

TEST_F(KubeWrites, APutFromAClientWithKueuesTypesKeepsSluicesOwnFields) {
  api.post(workloads, workload("name: a"));
  codec::Json unit = api.merge(unit_a, "{spec: {queuingCondition: true}}").body;
  ASSERT_EQ(at(unit, "spec.queuingCondition"), "true");
  unit = api.get(unit_a).body;
  unit.edit("spec").take("queuingCondition");
  EXPECT_EQ(api.send("PUT", unit_a, to_string(unit))["spec.queuingCondition"], "true");
}

}  // namespace
}  // namespace sluice::test
