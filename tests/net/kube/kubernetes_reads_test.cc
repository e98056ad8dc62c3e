#include <gmock/gmock.h>

#include <csignal>

#include "net/client/client.h"
#include "tests/support/builders.h"
#include "tests/support/kube_api.h"

namespace sluice::test {
namespace {

constexpr std::string_view as_table = "application/json;as=Table;v=v1;g=meta.k8s.io";

class KubeReads : public testing::Test {
 protected:
  KubeReads() { api.create_queue(1); }

  std::string head() const { return api.get(workloads + "?limit=1")["metadata.resourceVersion"]; }

  // In no queue, and named so that they sort in order.
  void submit_many(int count, int first = 100'000) const {
    Transaction transaction;
    for (int index = 0; index < count; ++index) {
      transaction.operations.push_back(
          create(unit("u" + std::to_string(first + index)).in("none").annotation("a", padding)));
    }
    ASSERT_TRUE(client::Client::connect({.server = api.address()}).value().transact(transaction));
  }

  KubeServer api;
  const std::string padding = std::string(4096, 'x');
};

TEST_F(KubeReads, ProbesAndStrangers) {
  EXPECT_EQ(api.get("/readyz").message.body + api.get("/livez").message.body, "okok");
  const std::pair<const char*, int> cases[] = {
      {"Host: localhost:1", 200},
      {"Host: [::1]:1", 200},
      {"Host: 127.0.0.1:1\r\nOrigin: http://127.0.0.1:1", 200},
      {"Host: example.com", 403},
      {"Host: 127.0.0.1.example.com", 403},
      {"Host: localhost\r\nOrigin: http://example.com", 403},
      {"Host: localhost\r\nOrigin: null", 403},
  };
  for (const auto& [headers, status] : cases) {
    EXPECT_EQ(api.exchange("GET /api HTTP/1.1\r\n" + std::string(headers) + "\r\n\r\n").status,
              status)
        << headers;
  }
}

TEST_F(KubeReads, RefusesWhatItCannotAnswer) {
  const std::pair<std::string, int> cases[] = {
      {"/api/v1/nodes", 404},
      {kueue + "/workloads/a", 404},
      {kueue + "/namespaces/default/clusterqueues", 404},
      {kueue + "/resourceflavors/f/status", 404},
      {workloads + "/%ff%0a", 404},
      {workloads + "/%", 400},
      {workloads + "?limit=-1", 400},
      {workloads + "?continue=zz", 400},
      {workloads + "?labelSelector=a%20in", 400},
      {workloads + "?fieldSelector=spec.colour=red", 400},
      {workloads + "?watch=1&resourceVersion=x", 400},
      {workloads + "?continue=99999:default:a", 410},
      {workloads + "?resourceVersion=99999", 504},
  };
  for (const auto& [target, status] : cases) {
    EXPECT_EQ(api.get(target)["code"], std::to_string(status)) << target;
  }
  EXPECT_EQ(api.get(workloads, "application/vnd.kubernetes.protobuf").status, 406);
}

TEST_F(KubeReads, ARevisionFromTheFutureGets504) {
  api.post(workloads, workload("name: a"));
  const std::string future = "resourceVersion=" + std::to_string(std::stoull(head()) + 1000);
  for (const std::string target : {"/a?", "/none?", "?", "?resourceVersionMatch=Exact&"}) {
    const Answer answer = api.get(workloads + target + future);
    EXPECT_EQ(answer.status, 504) << target;
    EXPECT_EQ(answer["details.causes.0.reason"], "ResourceVersionTooLarge");
  }
  EXPECT_EQ(api.get(workloads + "/a?resourceVersion=" + head()).status, 200);

  KubeWatch watch = api.watch(workloads + "?watch=true&sendInitialEvents=true&" + future);
  const codec::Json error = watch.next();
  EXPECT_EQ(at(error, "type") + at(error, "object.code"), "ERROR504");
  EXPECT_EQ(watch.next_line(), "end");
}

TEST_F(KubeReads, ListsBySelector) {
  api.post(workloads, workload("name: a, labels: {app: x}"));
  api.post(workloads, workload("name: b, labels: {app: y}"));
  const std::pair<const char*, const char*> cases[] = {
      {"labelSelector=app+in+%28y%2Cz%29", "b"},
      {"labelSelector=!app", ""},
      {"fieldSelector=status.admission.clusterQueue%3Dq", "a"},
      {"fieldSelector=metadata.name!%3Da,spec.queueName%3Dq", "b"},
  };
  for (const auto& [query, names] : cases) {
    EXPECT_EQ(api.get(kueue + "/workloads?" + query).names(), names) << query;
  }
  const Answer partial =
      api.get(workloads, "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1");
  EXPECT_EQ(partial["kind"] + partial["items.0.spec"] + partial.names(),
            "PartialObjectMetadataListnulla b");
}

TEST_F(KubeReads, PagesAreOfOneRevision) {
  for (const std::string name : {"a", "b", "c"}) api.post(workloads, workload("name: " + name));
  const Answer first = api.get(workloads + "?limit=1");
  api.send("DELETE", workloads + "/b");
  api.post(workloads, workload("name: d"));
  const Answer rest = api.get(workloads + "?limit=5&continue=" + first["metadata.continue"]);
  EXPECT_EQ(first.names() + " | " + rest.names(), "a | b c");
  EXPECT_EQ(rest["metadata"],
            R"({"resourceVersion":")" + first["metadata.resourceVersion"] + "\"}");
  EXPECT_EQ(api.get(workloads + "?resourceVersionMatch=Exact&resourceVersion=" +
                    first["metadata.resourceVersion"])
                .names(),
            "a b c");
}

TEST_F(KubeReads, ALongListWaitsForItsReaderAndForNobodyElse) {
  submit_many(3500);
  const auto slow = api.connect();
  ASSERT_TRUE(slow->send(http::format_request("GET", workloads)));
  ASSERT_TRUE(slow->read());
  EXPECT_EQ(api.send("DELETE", workloads).body["items"].items().size(), 3500);
  EXPECT_EQ(api.get(workloads).names(), "");
  const codec::Json list = codec::parse_json(slow->receive().value().body).value();
  EXPECT_EQ(list["items"].items().size(), 3500);
  EXPECT_EQ(at(list, "items.3499.metadata.name"), "u103499");
}

TEST_F(KubeReads, AWatchResumesAfterARestartWithoutAGap) {
  const std::string before = head();
  api.post(workloads, workload("name: a"));
  api.restart();
  KubeWatch watch = api.watch(workloads + "?watch=true&resourceVersion=" + before);
  api.send("DELETE", workloads + "/a");
  for (const char* line : {"ADDED a", "MODIFIED a", "DELETED a"})
    EXPECT_EQ(watch.next_line(), line);
  EXPECT_TRUE(api.stop().ok());
  EXPECT_EQ(watch.next_line(), "end");
}

TEST_F(KubeReads, AnObjectThatLeavesASelectorIsDeletedInItsLastMatchingState) {
  api.post(workloads, workload("name: a"));
  KubeWatch watch =
      api.watch(workloads + "?watch=1&labelSelector=s%3Din&resourceVersion=" + head());
  api.merge(workloads + "/a", "{metadata: {labels: {s: in}}}");
  const Answer left = api.merge(workloads + "/a", "{metadata: {labels: {s: out}}}");
  EXPECT_EQ(watch.next_line(), "ADDED a");
  const codec::Json event = watch.next();
  EXPECT_EQ(at(event, "type") + at(event, "object.metadata.labels.s"), "DELETEDin");
  EXPECT_EQ(at(event, "object.metadata.resourceVersion"), left["metadata.resourceVersion"]);
}

TEST_F(KubeReads, InitialEventsEndWithABookmark) {
  api.post(workloads, workload("name: a"));
  KubeWatch watch = api.watch(workloads +
                              "?watch=true&sendInitialEvents=true&allowWatchBookmarks="
                              "true&resourceVersionMatch=NotOlderThan&resourceVersion=1");
  EXPECT_EQ(watch.next_line(), "ADDED a");
  const codec::Json mark = watch.next();
  EXPECT_EQ(at(mark, "type") + at(mark, "object.kind"), "BOOKMARKWorkload");
  EXPECT_EQ(at(mark, "object.metadata.annotations"), R"({"k8s.io/initial-events-end":"true"})");
}

TEST_F(KubeReads, AWatchEndsAtItsTimeoutOrWhenItsRevisionIsNotKept) {
  KubeWatch timed = api.watch(workloads + "?watch=true&timeoutSeconds=1&allowWatchBookmarks=true");
  EXPECT_EQ(at(timed.next(), "type"), "BOOKMARK");
  while (!timed.next().is_null()) continue;

  KubeWatch expired = api.watch(workloads + "?watch=true&resourceVersion=99999");
  const codec::Json error = expired.next();
  EXPECT_EQ(at(error, "type") + at(error, "object.code") + at(error, "object.reason"),
            "ERROR410Expired");
  EXPECT_EQ(expired.next_line(), "end");
}

TEST_F(KubeReads, InitialEventsThatAShutdownCutsShortEndWith410) {
  submit_many(3500);
  submit_many(3500, 200'000);
  KubeWatch watch = api.watch(workloads + "?watch=true");
  ASSERT_EQ(watch.next_line(), "ADDED u100000");
  api.process().signal(SIGTERM);
  codec::Json last;
  for (codec::Json event = watch.next(); !event.is_null(); event = watch.next()) last = event;
  EXPECT_EQ(at(last, "type") + at(last, "object.code"), "ERROR410");
}

TEST_F(KubeReads, ASlowWatcherMissesNothing) {
  KubeWatch watch = api.watch(workloads + "?watch=true&resourceVersion=" + head());
  submit_many(3500);
  for (int index = 0; index < 3500;) {
    const std::string line = watch.next_line();
    if (line.starts_with("MODIFIED")) continue;
    ASSERT_EQ(line, "ADDED u" + std::to_string(100'000 + index++));
  }
}

TEST_F(KubeReads, AWatchOfATableHasColumnsOnlyOnce) {
  KubeWatch watch = api.watch(workloads + "?watch=true&resourceVersion=" + head(), as_table);
  api.post(workloads, workload("name: a"));
  EXPECT_EQ(at(watch.next(), "object.columnDefinitions.6.name"), "Phase");
  const codec::Json admitted = watch.next();
  EXPECT_EQ(at(admitted, "object.columnDefinitions") + at(admitted, "object.rows.0.cells.6"),
            "nulladmitted");
}

TEST_F(KubeReads, PendingWorkloadsAreInAdmissionOrder) {
  const std::string visibility = "/apis/visibility.kueue.x-k8s.io/v1beta2";
  api.post(workloads, workload("name: running", 1, 9));
  api.post(workloads, workload("name: low", 1, 1));
  api.post(workloads, workload("name: high, ownerReferences: [{apiVersion: v1, kind: Job, name: j, "
                               "uid: u}]",
                               1, 2));
  const Answer all = api.get(visibility + "/clusterqueues/q/pendingworkloads");
  EXPECT_EQ(all.names() + all["items.0.metadata.ownerReferences.0.name"], "high lowj");
  const Answer second =
      api.get(visibility + "/namespaces/default/localqueues/q/pendingworkloads?offset=1&limit=1");
  EXPECT_EQ(second.names() + second["items.0.positionInLocalQueue"], "low1");
  EXPECT_EQ(api.get(visibility + "/clusterqueues/none/pendingworkloads").status, 404);
}

TEST_F(KubeReads, TransitionsShowAsEventsOfTheirUnitOnly) {
  const std::string events = "/api/v1/namespaces/default/events";
  const std::string about_a = events + "?fieldSelector=involvedObject.name%3Da";
  api.post(workloads, workload("name: a"));
  api.send("DELETE", workloads + "/a");
  const std::string uid = api.post(workloads, workload("name: a"))["metadata.uid"];
  const Answer of_second = api.get(about_a + ",involvedObject.uid%3D" + uid);
  EXPECT_EQ(of_second["items.0.reason"] + of_second["items.1.reason"] + of_second["items.2"],
            "CreatedAdmittednull");
  EXPECT_EQ(api.get(about_a)["items.2.reason"], "Deleted");
  EXPECT_EQ(api.get(about_a + ",involvedObject.kind%3DJob").names() + api.get(events).names(), "");
}

TEST_F(KubeReads, EachGroupOfEventsSelectsByItsOwnNames) {
  const std::string group = "/apis/events.k8s.io/v1/namespaces/default/events";
  const std::string core = "/api/v1/namespaces/default/events";
  api.post(group, "{metadata: {name: a}, regarding: {kind: Job, name: j}, reportingController: c}");
  api.post(group, "{metadata: {name: b}, regarding: {kind: Job, name: k, fieldPath: spec}}");
  const std::string by = "?fieldSelector=";
  EXPECT_EQ(api.get(group + by + "regarding.kind=Job,regarding.name=j").names(), "a");
  EXPECT_EQ(api.get(group + by + "regarding.fieldPath=spec").names(), "b");
  EXPECT_EQ(api.get(group + by + "reportingController=c").names(), "a");
  EXPECT_EQ(api.get(core + by + "reportingComponent=c").names(), "a");
  EXPECT_EQ(api.get(group + by + "involvedObject.name=j").status, 400);
  EXPECT_EQ(api.get(core + by + "regarding.name=j").status, 400);
}

TEST(Kubeconfig, NeedsTheHttpListener) {
  const Exit exit = Server().sluice({"kubeconfig"});
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.err, testing::HasSubstr("--http"));
}

}  // namespace
}  // namespace sluice::test
