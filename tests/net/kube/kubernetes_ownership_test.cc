// Who may write which field: managers, and the server.

#include <gmock/gmock.h>

#include "tests/support/kube_api.h"

namespace sluice::test {
namespace {

using codec::Json;
using testing::HasSubstr;

const std::string owned_unit = workloads + "/a";
const std::string queue_status = kueue + "/namespaces/default/localqueues/q/status";

// The leaves of `set` in `value`, which is what client-go's Extract functions give.
Json extracted(const Json& value, const Json& set) {
  if (set.members().empty()) return value;
  Json part;
  for (const auto& [name, inner] : set.members()) {
    if (name == ".") continue;
    const std::string_view rest = name.view().substr(2);
    if (name.view().starts_with("f:")) {
      part.set(rest, extracted(value[rest], inner));
      continue;
    }
    const Json key = codec::parse_json(rest).value();
    for (const Json& item : value.items()) {
      const auto has = [&](const Json::Member& member) {
        return item[member.name] == member.value;
      };
      if (key.is_object() ? std::ranges::all_of(key.members(), has) : item == key) {
        part.edit_items().push_back(extracted(item, inner));
      }
    }
  }
  return part;
}

Json entry_of(const Json& object, std::string_view manager) {
  for (const Json& entry : object["metadata"]["managedFields"].items()) {
    if (entry["manager"].text() == manager) return entry;
  }
  return {};
}

Json intent_of(const Json& object, std::string_view manager) {
  Json intent = extracted(object, entry_of(object, manager)["fieldsV1"]);
  intent.edit("metadata").set("name", object["metadata"]["name"]);
  return intent.set("apiVersion", object["apiVersion"]).set("kind", object["kind"]);
}

class Ownership : public testing::Test {
 protected:
  Ownership() { api.create_queue(4); }

  KubeServer api;
};

TEST_F(Ownership, ManagedFieldsHaveTheFormOfKubernetes) {
  const std::string flavor = kueue + "/resourceflavors/g";
  const Answer applied = api.apply(
      flavor + "?fieldManager=me",
      "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: g, "
      "finalizers: [example.com/keep], labels: {a.b/c: x}}, spec: {nodeLabels: {zone: a}}}");
  EXPECT_EQ(entry_of(applied.body, "me"), yaml(R"({
    manager: me, operation: Apply, apiVersion: kueue.x-k8s.io/v1beta2, fieldsType: FieldsV1,
    fieldsV1: {"f:metadata": {"f:labels": {"f:a.b/c": {}},
                              "f:finalizers": {"v:\"example.com/keep\"": {}}},
               "f:spec": {"f:nodeLabels": {}}}})"))
      << applied["metadata.managedFields"];

  const Answer edited =
      api.merge(flavor + "?fieldManager=editor", "{metadata: {labels: {a.b/c: y}}}");
  EXPECT_EQ(at(entry_of(edited.body, "editor"), "operation"), "Update");
  EXPECT_EQ(at(entry_of(edited.body, "me"), "fieldsV1.f:metadata.f:labels"), "null");
  const std::string partial = "application/json;as=PartialObjectMetadata;v=v1;g=meta.k8s.io";
  EXPECT_EQ(api.get(flavor, partial)["metadata.managedFields"], edited["metadata.managedFields"]);
  EXPECT_EQ(api.watch(flavor + "?watch=true").next()["object"], edited.body);
}

TEST_F(Ownership, ExtractingModifyingAndApplyingKeepsAManagersOtherFields) {
  const Answer first =
      api.apply(owned_unit + "?fieldManager=me", workload("name: a, labels: {x: '1'}"));
  ASSERT_EQ(first.status, 201);
  Json intent = intent_of(api.get(owned_unit).body, "me");
  intent.edit("metadata").edit("labels").set("y", Json::string("2"));
  const Answer second = api.apply(owned_unit + "?fieldManager=me", to_string(intent));
  EXPECT_EQ(second["metadata.labels"], R"({"x":"1","y":"2"})");
  EXPECT_EQ(second.body["spec"], first.body["spec"]);
}

TEST_F(Ownership, WhatTheEngineWroteCanBeExtractedAsKueuesManager) {
  api.post(workloads, workload("name: a"));
  const Json admitted = api.get(owned_unit).body;
  EXPECT_EQ(at(entry_of(admitted, "kueue-admission"), "subresource"), "status");
  const Answer again = api.apply(owned_unit + "/status?fieldManager=kueue-admission",
                                 to_string(intent_of(admitted, "kueue-admission")));
  EXPECT_EQ(again.body["status"], admitted["status"]);
  EXPECT_EQ(again["status.admission.clusterQueue"], "q");
}

TEST_F(Ownership, AWriteOfManagedFieldsMovesOwnership) {
  api.apply(owned_unit + "?fieldManager=old", workload("name: a, labels: {x: '1'}"));
  Json entry = entry_of(api.get(owned_unit).body, "old");
  entry.set("manager", Json::string("new"));
  const Answer moved =
      api.send("PATCH", owned_unit,
               R"([{"op": "replace", "path": "/metadata/managedFields", "value": [)" +
                   to_string(entry) + "]}]",
               "json-patch+json");
  EXPECT_EQ(entry_of(moved.body, "new"), entry);
  EXPECT_TRUE(entry_of(moved.body, "old").is_null());
  EXPECT_EQ(api.apply(owned_unit + "?fieldManager=new", workload("name: a"))["metadata.labels"],
            "null");
}

TEST_F(Ownership, APatchOfWhatOnlyTheServerSetsIsRefused) {
  ASSERT_TRUE(api.sluice({"submit", "a", "-q", "q", "-r", "cpu=1", "--claimable"}).ok());
  ASSERT_TRUE(api.sluice({"claim", "-q", "q", "--lease", "1h"}).ok());
  const Json before = api.get(owned_unit).body;
  const std::string status = owned_unit + "/status";
  const std::tuple<std::string, const char*, const char*> cases[] = {
      {status, "{status: {claim: {holder: other}}}", "status.claim"},
      {status, "{status: {claim: null}}", "status.claim"},
      {status, "{status: {hold: {admission: {clusterQueue: q, podSetAssignments: []}}}}",
       "status.hold"},
      {status, "{status: {conditions: [{type: Admitted, status: 'False', reason: No}]}}",
       "Admitted follows"},
      {owned_unit, "{metadata: {owner: other}}", "metadata.owner"},
      {owned_unit, "{metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}}", "deletionTimestamp"},
      {queue_status, "{status: {pendingWorkloads: 7}}", "status.pendingWorkloads"},
      {queue_status, "{status: {conditions: [{type: Active, status: 'False', reason: No}]}}",
       "Active follows"},
      {kueue + "/clusterqueues/q/status", "{status: {admittedWorkloads: 9}}",
       "status.admittedWorkloads"},
  };
  for (const auto& [target, patch, field] : cases) {
    const Answer answer = api.merge(target, patch);
    EXPECT_EQ(answer.status, 422) << patch;
    EXPECT_THAT(answer["message"], HasSubstr(field));
  }
  Json changed = before;
  changed.edit("status").edit("claim").set("holder", Json::string("other"));
  EXPECT_EQ(api.send("PUT", status, to_string(changed)).status, 422);
  EXPECT_EQ(api.get(owned_unit).body, before);
}

TEST_F(Ownership, StaleCopiesAndOmissionsInAWholeObjectPass) {
  const Answer queue = api.get(queue_status);
  ASSERT_TRUE(api.sluice({"submit", "a", "-q", "q", "-r", "cpu=1", "--claimable"}).ok());
  const Answer unclaimed = api.get(owned_unit);
  ASSERT_TRUE(api.sluice({"claim", "-q", "q", "--lease", "1h"}).ok());
  api.await(queue_status, "status.admittedWorkloads", "1");
  EXPECT_EQ(api.send("PUT", queue_status, queue.message.body).status, 200);

  Json typed = api.get(owned_unit).body;
  typed.edit("status").take("claim");
  EXPECT_EQ(api.send("PUT", owned_unit + "/status", to_string(typed))["status.claim.lease"], "1h");
  EXPECT_EQ(api.send("PUT", owned_unit + "/status", unclaimed.message.body).status, 409);
}

}  // namespace
}  // namespace sluice::test
