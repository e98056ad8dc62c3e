// Pod templates on every way in, and what Go's typed clients make of those that are stored.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "engine/model/syntax.h"
#include "storage/codec/json/kubernetes_fields.h"
#include "storage/codec/json/kubernetes_types.h"
#include "tests/support/connected.h"
#include "tests/support/files.h"
#include "tests/support/kube_api.h"

namespace sluice::test {
namespace {

using codec::Json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string wrong_types =
    "{spec: {containers: [{name: c, command: sleep 1}], volumes: [{emptyDir: {sizeLimit: 10GB}}]}}";
const std::string misspelt_requests =
    "{spec: {containers: [{name: c, resources: {request: {cpu: 64}}}]}}";
const std::string harmless_unknowns = "{spec: {containers: [{name: c, Command: x}], future: 1}}";
const std::string container_path = "spec.podSets[0].template.spec.containers[0]";

auto names_both_wrong_types() {
  return AllOf(HasSubstr(container_path + ".command: must be a list"),
               HasSubstr("template.spec.volumes[0].emptyDir.sizeLimit: must be a quantity"));
}

std::string spec_with(const std::string& pod) {
  return "spec: {queueName: q, podSets: [{name: main, template: " + pod + "}]}";
}

std::string unit_with(const std::string& metadata, const std::string& pod) {
  return "{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {" + metadata + "}, " +
         spec_with(pod) + "}";
}

Box<Definition> native_unit(std::string_view name, const std::string& pod) {
  Box<Definition> definition = unit(name).cpu(1);
  std::get<UnitSpec>(definition.edit().spec).pod_sets.edit()[0].pod.json = to_string(yaml(pod));
  return definition;
}

template <class T>
std::string refusal(const Result<T>& result) {
  return result ? "accepted" : to_string(result.error());
}

#define REQUIRE_TYPED_CLIENT() \
  if (!is_installed("typed-client")) GTEST_SKIP() << "`./dev test` builds typed-client"

class Templates : public testing::Test {
 protected:
  // The answers to each of the writes that could give a unit this template.
  std::vector<Answer> write_in_every_way(const std::string& pod, const std::string& query) const {
    const std::string target = workloads + "/a?dryRun=All&fieldManager=m&" + query;
    const std::string version = api.get(workloads + "/a")["metadata.resourceVersion"];
    return {
        api.post(workloads + "?dryRun=All&" + query, unit_with("name: b", pod)),
        api.send("PUT", target, unit_with("name: a, resourceVersion: '" + version + "'", pod)),
        api.merge(target, "{" + spec_with(pod) + "}"),
        api.send("PATCH", target,
                 "[{op: replace, path: /spec/podSets/0/template, value: " + pod + "}]",
                 "json-patch+json"),
        api.apply(target + "&force=true", unit_with("name: a", pod)),
        api.apply(workloads + "/b?dryRun=All&fieldManager=m&" + query, unit_with("name: b", pod)),
    };
  }

  std::string typed_client(const Arguments& arguments) const {
    Arguments command = {"typed-client", api.kubeconfig()};
    command.insert(command.end(), arguments.begin(), arguments.end());
    const Exit exit = run(command);
    EXPECT_TRUE(exit.ok()) << exit;
    return exit.out;
  }

  KubeServer api;
};

class NewTemplates : public Templates {
 protected:
  NewTemplates() {
    api.create_queue(4);
    api.post(workloads, workload("name: a", 5));  // It waits, so its template can change.
  }
};

TEST_F(NewTemplates, WrongTypesAndMisspeltRequestsAreRefusedOverHttpInEveryMode) {
  for (const char* query : {"", "fieldValidation=Ignore", "fieldValidation=Strict"}) {
    for (const Answer& answer : write_in_every_way(wrong_types, query)) {
      EXPECT_EQ(answer.status, 422);
      EXPECT_THAT(answer["message"], names_both_wrong_types());
    }
    for (const Answer& answer : write_in_every_way(misspelt_requests, query)) {
      EXPECT_GE(answer.status, 400);
      EXPECT_THAT(answer["message"], HasSubstr(container_path + ".resources.request"));
    }
  }
  EXPECT_THAT(api.post("/sluice/v1/what-if", unit_with("name: b", wrong_types))["message"],
              names_both_wrong_types());
}

TEST_F(NewTemplates, RequestsThatAPodSetWouldDropAreRefused) {
  for (const std::string field : {"tempalte", "spec", "resources", "cuont", "replicas"}) {
    const std::string body =
        "{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: b}, spec: {podSets: "
        "[{name: main, " +
        field + ": {}}]}}";
    for (const Answer& answer :
         {api.post(workloads, body), api.apply(workloads + "/b?fieldManager=m", body)}) {
      EXPECT_THAT(answer["message"], HasSubstr("spec.podSets[0]." + field + ": unknown field"));
    }
  }
}

TEST_F(NewTemplates, OtherUnknownFieldsFollowFieldValidation) {
  for (const Answer& answer : write_in_every_way(harmless_unknowns, "fieldValidation=Strict")) {
    EXPECT_EQ(answer.status, 400);
    EXPECT_THAT(answer["message"],
                AllOf(HasSubstr(container_path + ".Command"), HasSubstr("template.spec.future")));
  }
  for (const std::string mode : {"", "Warn", "Ignore"}) {
    for (const Answer& answer : write_in_every_way(harmless_unknowns, "fieldValidation=" + mode)) {
      EXPECT_THAT(
          answer["spec.podSets.0.template"],
          AllOf(HasSubstr(R"("name":"c")"), Not(HasSubstr("Command")), Not(HasSubstr("future"))));
      EXPECT_EQ(
          answer.message.header("warning").find(container_path + ".Command") == std::string::npos,
          mode == "Ignore");
    }
  }
}

TEST_F(NewTemplates, ANativeClientGetsNoFaultPast) {
  client::Client client = connect_to(api.address());
  const auto ways = [&](const std::string& pod) {
    Box<Definition> vouched = native_unit("b", pod);
    std::get<UnitSpec>(vouched.edit().spec).pod_sets.edit()[0].pod.checked = true;
    return std::vector{refusal(client.perform(create(vouched))),
                       refusal(client.perform({unit_key("a"), op::Update{native_unit("a", pod)}})),
                       refusal(client.perform({unit_key("a"), op::Apply{native_unit("a", pod)}})),
                       refusal(client.what_if({native_unit("b", pod)}))};
  };
  EXPECT_THAT(ways(wrong_types), testing::Each(names_both_wrong_types()));
  EXPECT_THAT(ways(misspelt_requests), testing::Each(HasSubstr("resources.request: unknown")));
  EXPECT_THAT(ways(harmless_unknowns), testing::Each(HasSubstr("spec.future: unknown field")));
}

TEST_F(NewTemplates, AFileIsCheckedAndItsPlainScalarsGetTheirTypes) {
  const std::string file = api.directory() / "unit.yaml";
  write_file(file, unit_with("name: b", wrong_types));
  EXPECT_THAT(api.sluice({"apply", "-f", file}).err, names_both_wrong_types());
  EXPECT_THAT(
      run(sluice_command({"store", "import", "-f", file, "--data", api.directory() / "new"})).err,
      names_both_wrong_types());

  write_file(file, unit_with("name: b", "{spec: {hostname: 1.10, hostIPC: yes, priority: 1e3}}"));
  ASSERT_TRUE(api.sluice({"apply", "-f", file}).ok());
  EXPECT_EQ(api.get(workloads + "/b")["spec.podSets.0.template.spec"],
            R"({"hostname":"1.10","hostIPC":true,"priority":1000})");
}

TEST_F(NewTemplates, ATopologyRequestThatOnlyNumbersPodsIsKept) {
  const auto post = [&](const std::string& request) {
    return api.post(workloads,
                    "{metadata: {name: b}, spec: {queueName: q, podSets: [{"
                    "topologyRequest: " +
                        request + "}]}}");
  };
  EXPECT_THAT(post("{podIndexLabel: i, required: rack}")["message"],
              HasSubstr("topologyRequest.required: sluice does not support topology-aware"));
  EXPECT_THAT(post("{podIndexLabel: a b}")["message"], HasSubstr("podIndexLabel"));
  const std::string request = R"({"podIndexLabel":"batch.kubernetes.io/job-completion-index",)"
                              R"("subGroupIndexLabel":"group","subGroupCount":2})";
  ASSERT_EQ(post(request).status, 201);
  api.restart();
  EXPECT_EQ(api.get(workloads + "/b")["spec.podSets.0.topologyRequest"], request);
  REQUIRE_TYPED_CLIENT();
  typed_client({"label", "b"});
  EXPECT_EQ(api.get(workloads + "/b")["spec.podSets.0.topologyRequest"], request);
}

TEST_F(NewTemplates, AQuotaThatWouldStallGoIsServedByItsValue) {
  const std::string path = "/spec/resourceGroups/0/flavors/0/resources/0/nominalQuota";
  const Answer queue =
      api.send("PATCH", kueue + "/clusterqueues/q",
               "[{op: replace, path: " + path + ", value: '1e-999999999'}]", "json-patch+json");
  ASSERT_EQ(queue["spec.resourceGroups.0.flavors.0.resources.0.nominalQuota"], "1n");
  REQUIRE_TYPED_CLIENT();
  EXPECT_EQ(typed_client({"list"}), "a\n1n\n");
}

// Calls `use` with a value of that type for each of its places, with `odd` in that place.
void put_everywhere(std::string_view type, const Json& odd, const std::function<void(Json)>& use) {
  use(odd);
  if (take_prefix(type, "[]")) {
    return put_everywhere(type, odd, [&](const Json& item) { use(Json::array({item})); });
  }
  const auto as_member = [&](std::string_view name, std::string_view inner) {
    put_everywhere(inner, odd, [&](const Json& value) { use(Json::object({{name, value}})); });
  };
  if (take_prefix(type, "map[string]")) return as_member("key", type);
  for (const codec::KubernetesField& field : codec::kubernetes_fields()) {
    if (field.owner == type) as_member(field.name, field.type);
  }
}

TEST(TemplateTypes, GoDecodesWhateverPassesInAnyPlace) {
  REQUIRE_TYPED_CLIENT();
  const Json odd_values = must(codec::parse_json(
      R"([null, true, -1, 1.5, 1e5, 1e300, 2147483648, 9223372036854775808, "", "x", "10GB", "1.",
          "+.5Ki", "1E", "1e+3", "1e-999", "2030-01-31T12:00:00Z", "2030-01-31t12:00:00z",
          "0000-01-01T00:00:00.1234567891-23:59", [], {}, {"Name": 1, "KEY": [], "Spec": 2}])"));
  std::string as_sent;
  std::string as_stored;
  for (const Json& odd : odd_values.items()) {
    put_everywhere("PodTemplateSpec", odd, [&](const Json& pod) {
      as_sent += to_string(pod) + '\n';
      as_stored += to_string(codec::check_kubernetes_type("PodTemplateSpec", pod).pruned) + '\n';
    });
  }
  EXPECT_GT(std::ranges::count(run({"typed-client", "decode"}, {.input = as_sent}).out, '\n'),
            5000);
  const Exit exit = run({"typed-client", "decode"}, {.input = as_stored});
  EXPECT_TRUE(exit.ok() && exit.out.empty()) << exit;
}

// Release 0.1.0 wrote the export. The units "running" and "waiting" have wrong types, "misspelt" is
// running and has an unknown field, and "sound" has no fault.
class StoredTemplates : public Templates {
 protected:
  StoredTemplates() { start_from(source_path("tests/net/kube/unchecked_templates.jsonl")); }

  void start_from(const std::string& file) {
    api.stop();
    std::filesystem::remove_all(api.data());
    const Exit exit = run(sluice_command({"store", "import", "-f", file, "--data", api.data()}));
    EXPECT_TRUE(exit.ok()) << exit;
    api.start();
  }

  std::vector<std::string> stored_texts() const {
    std::vector<std::string> texts;
    client::Client client = connect_to(api.address());
    for (const std::string& name : faulty) {
      texts.push_back(
          must(client.get(unit_key(name)))->spec_as<UnitSpec>().pod_sets[0].pod.json.str());
    }
    return texts;
  }

  const std::vector<std::string> faulty = {"running", "waiting", "misspelt"};
};

TEST_F(StoredTemplates, AreServedSoThatGoDecodesThemAndNothingIsLost) {
  const std::vector<std::string> texts = stored_texts();
  EXPECT_THAT(texts[0], HasSubstr(R"("command":"sleep 1")"));
  const Answer running = api.get(workloads + "/running");
  EXPECT_EQ(running["spec.podSets.0.template.spec.containers.0.command"], "null");
  EXPECT_EQ(running["spec.podSets.0.template.metadata.annotations.sluice/stored-template"],
            texts[0]);
  EXPECT_EQ(api.get(workloads + "/misspelt")["spec.podSets.0.template"], texts[2]);

  REQUIRE_TYPED_CLIENT();
  EXPECT_EQ(typed_client({"list"}), "misspelt\nrunning\nsound\nwaiting\n4\n");
  typed_client({"watch", "waiting"});
  for (const std::string& name : faulty) {
    typed_client({"label", name});
    EXPECT_EQ(api.get(workloads + "/" + name)["metadata.labels.seen"], "yes");
  }
  EXPECT_EQ(stored_texts(), texts);
}

TEST_F(StoredTemplates, StayThroughEditsAnExportAndAnImportUntilTheUnitsEnd) {
  const std::vector<std::string> texts = stored_texts();
  client::Client client = connect_to(api.address());
  for (const std::string& name : faulty) {
    const std::string target = workloads + "/" + name;
    const std::string strictly = target + "?fieldValidation=Strict&fieldManager=m";
    EXPECT_EQ(api.merge(strictly, "{spec: {priority: 3}}").status, 200);
    EXPECT_EQ(api.send("PUT", strictly, api.get(target).message.body).status, 200);
    EXPECT_EQ(api.apply(strictly,
                        "{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: "
                        "{name: " +
                            name + ", labels: {a: b}}}")
                  .status,
              200);
    EXPECT_EQ(api.merge(target + "/status", "{status: {reclaimablePods: [{name: main, count: 0}]}}")
                  .status,
              200);
    Box<Definition> edited = must(client.get(unit_key(name)))->definition;
    std::get<UnitSpec>(edited.edit().spec).priority = 4;
    EXPECT_EQ(refusal(client.perform({unit_key(name), op::Update{edited}})), "accepted");
    edited.edit().key.name = "copy";
    EXPECT_THAT(refusal(client.perform(create(edited))), HasSubstr(container_path));
  }
  api.stop();
  const std::string file = api.directory() / "export.jsonl";
  write_file(file, run(sluice_command({"store", "export", "--data", api.data()})).out);
  start_from(file);
  EXPECT_EQ(stored_texts(), texts);
  EXPECT_TRUE(api.sluice({"finish", "running"}).ok());
  EXPECT_EQ(api.send("DELETE", workloads + "/waiting").status, 200);
}

TEST_F(StoredTemplates, AreNamedByVerifyUntilTheyAreMended) {
  const auto verify = [&] {
    api.stop();
    const Exit exit = run(sluice_command({"store", "verify", "--data", api.data()}));
    EXPECT_TRUE(exit.ok()) << exit;
    api.start();
    return exit.out;
  };
  EXPECT_THAT(
      verify(),
      AllOf(HasSubstr("warning: unit default/running: " + container_path + ".command"),
            HasSubstr("default/misspelt: " + container_path + ".resources.request: unknown"),
            HasSubstr("default/waiting"), Not(HasSubstr("default/sound"))));

  const std::string target = workloads + "/waiting";
  EXPECT_THAT(api.merge(target, "{" + spec_with(wrong_types) + "}")["message"],
              names_both_wrong_types());
  Json served = api.get(target).body;
  Json& pod = served.edit("spec").edit("podSets").edit_items().edit()[0].edit("template");
  pod.edit("spec").set("hostname", Json::string("mended"));
  EXPECT_EQ(
      api.send("PUT", target, to_string(served))["spec.podSets.0.template.metadata.annotations"],
      "{}");
  EXPECT_THAT(verify(), Not(HasSubstr("default/waiting")));
}

}  // namespace
}  // namespace sluice::test
