// Every role against every operation, through both APIs of a real server.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <map>
#include <set>

#include "engine/model/annotations.h"
#include "tests/support/connected.h"
#include "tests/support/secure_server.h"

namespace sluice::test {
namespace {

using client::Client;

// The columns. Everything happens in the namespace "team".
struct Column {
  char letter;
  std::string name;
  std::string rights;
  bool submits = true;
};
const std::array<Column, 8> columns{{
    {'A', "admin", "role: admin"},
    {'a', "team-admin", "role: admin, namespaces: [team]"},
    {'S', "submitter", "role: submitter, maxPriority: 10"},
    {'s', "team-submitter", "role: submitter, namespaces: [spare, team], maxPriority: normal"},
    {'R', "reader", "role: reader", false},
    {'r', "team-reader", "role: reader, namespaces: team", false},
    {'o', "other-admin", "role: admin, namespaces: [other]", false},
    {'x', "other-submitter", "role: submitter, namespaces: [other]", false},
}};

constexpr std::string_view everybody = "AaSsRrox";
constexpr std::string_view unlimited = "ASR";
constexpr std::string_view team = "AaSsRr";
constexpr std::string_view owners = "AaSs";
constexpr std::string_view admins = "Aa";
constexpr std::string_view top_admin = "A";

struct HttpStep {
  std::string method;
  std::string target;
  std::string body;
  std::string type = "json";
};

using NativeStep = std::function<Result<>(Client&)>;

struct Row {
  std::string operation;
  std::string_view allowed;
  NativeStep native;           // Empty if that API lacks the operation.
  std::vector<HttpStep> http;  // Each is another way to do it.
};

// ---- Native steps

Key in_team(std::string_view name) { return unit_key(name, "team"); }

template <class Request>
NativeStep calls(Request request) {
  return [request](Client& client) { return client.call(request).map([](const auto&) {}); };
}

NativeStep does(Operation operation) { return calls(api::Transact{{{std::move(operation)}}}); }
NativeStep does(std::string_view name, Action action) {
  return does({in_team(name), std::move(action)});
}

NativeStep watches(const Filter& filter) {
  return [filter](Client& client) {
    std::optional<Result<>> outcome;
    const auto id = client.watch(
        {filter}, {.on_start = [&](Revision) { outcome.emplace(); },
                   .on_end = [&](const Error& why) { outcome = tl::unexpected(why); }});
    poll_until(client, [&] { return outcome.has_value(); });
    client.cancel(id);
    return *outcome;
  };
}

NativeStep edits_status(std::string_view name, const std::function<void(UnitStatus&)>& edit) {
  return [key = in_team(name), edit](Client& client) {
    return client.get(key).and_then([&](const ObjectPtr& stored) {
      UnitStatus status = stored->status_as<UnitStatus>();
      edit(status);
      return does({key, op::UpdateStatus{status}})(client);
    });
  };
}

NativeStep renews(std::string_view name) {
  return [key = in_team(name)](Client& client) {
    const Result<ObjectPtr> stored = client.get(key);
    return calls(api::Renew{key, stored ? (*stored)->status_as<UnitStatus>().epoch : Revision{}})(
        client);
  };
}

UnitBuilder team_unit(std::string_view name) { return unit(name).in_namespace("team").cpu(1); }
Condition true_condition(std::string_view type) { return {type, Truth::True, "Because"}; }

// ---- HTTP steps

const std::string team_path = kueue + "/namespaces/team";
const std::string units_path = team_path + "/workloads";
const std::string visibility = "/apis/visibility.kueue.x-k8s.io/v1beta2";

HttpStep gets(std::string target) { return {"GET", std::move(target)}; }

HttpStep merges(std::string target, std::string patch) {
  return {"PATCH", std::move(target), std::move(patch), "merge-patch+json"};
}

HttpStep applies(const std::string& target, std::string intent) {
  return {"PATCH", target + "?fieldManager=test&force=true", std::move(intent), "apply-patch+yaml"};
}

std::string unit_document(std::string_view name, std::string_view rest) {
  return fmt::format(
      "{{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {{name: {}}}, {}}}", name,
      rest);
}

// Sets one member of the spec or the status, by every kind of write. The test fills in a PUT.
std::vector<HttpStep> sets(const std::string& name, const std::string& part,
                           const std::string& member, const std::string& value) {
  const std::string target = units_path + "/" + name + (part == "status" ? "/status" : "");
  const std::string change = fmt::format("{}: {{{}: {}}}", part, member, value);
  return {
      {"PUT", target, "{" + change + "}"},
      merges(target, "{" + change + "}"),
      {"PATCH", target, fmt::format("[{{op: add, path: /{}/{}, value: {}}}]", part, member, value),
       "json-patch+json"},
      applies(target, unit_document(name, change))};
}

// Adds a condition, and leaves the others.
std::vector<HttpStep> adds_condition(const std::string& name, std::string_view type) {
  const std::string target = units_path + "/" + name + "/status";
  const std::string condition = fmt::format(
      "{{type: {}, status: 'True', reason: Because, message: m, lastTransitionTime: '{}'}}", type,
      time_now());
  return {{"PATCH", target, "[{op: add, path: /status/conditions/-, value: " + condition + "}]",
           "json-patch+json"},
          applies(target, unit_document(name, "status: {conditions: [" + condition + "]}"))};
}

std::vector<HttpStep> submits(std::string_view more_spec) {
  const std::string document = unit_document(
      "new", fmt::format("spec: {{queueName: q, {}, podSets: [{{name: main, count: 1, template: "
                         "{{spec: {{containers: [{{name: c}}]}}}}}}]}}",
                         more_spec));
  return {{"POST", units_path, document}, applies(units_path + "/new", document)};
}

std::string class_named(std::string_view name) {
  return fmt::format("{{group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: {}}}", name);
}

// ---- The table

std::vector<Row> reads() {
  const Filter of_team{.kind = Kind::Unit, .ns = "team"};
  const Key cluster = key_of(Kind::ClusterQueue, "external");
  return {
      {"get a unit", team, calls(api::Get{in_team("theirs")}), {gets(units_path + "/theirs")}},
      {"list a namespace", team, calls(api::ListPage{of_team}), {gets(units_path)}},
      {"list every kind in a namespace", team, calls(api::ListPage{{.ns = "team"}})},
      {"list all namespaces",
       unlimited,
       calls(api::ListPage{{.kind = Kind::Unit}}),
       {gets(kueue + "/workloads"), gets("/api/v1/events")}},
      {"list everything", unlimited, calls(api::ListPage{})},
      {"watch a namespace", team, watches(of_team), {gets(units_path + "?watch=true")}},
      {"watch all namespaces", unlimited, watches({}), {gets(kueue + "/workloads?watch=true")}},
      {"read history",
       team,
       calls(api::History{in_team("theirs")}),
       {gets("/api/v1/namespaces/team/events?fieldSelector=involvedObject.name=theirs")}},
      {"wait", team, calls(api::Wait{in_team("theirs"), Phase::Admitted})},
      {"require", team, does("theirs", op::Require{})},
      {"see a local queue's line",
       team,
       calls(api::Positions{local_queue_key("external", "team")}),
       {gets(visibility + "/namespaces/team/localqueues/external/pendingworkloads")}},
      {"see a cluster queue's line",
       unlimited,
       calls(api::Positions{cluster}),
       {gets(visibility + "/clusterqueues/external/pendingworkloads")}},
      {"get a cluster queue",
       everybody,
       calls(api::Get{cluster}),
       {gets(kueue + "/clusterqueues/q")}},
      {"watch flavors",
       everybody,
       watches({.kind = Kind::ResourceFlavor}),
       {gets(kueue + "/resourceflavors?watch=true")}},
      {"get a namespace",
       team,
       calls(api::Get{key_of(Kind::Namespace, "team")}),
       {gets("/api/v1/namespaces/team")}},
      {"list namespaces",
       unlimited,
       calls(api::ListPage{{.kind = Kind::Namespace}}),
       {gets("/api/v1/namespaces")}},
      {"ask about the server",
       everybody,
       calls(api::GetStatus{}),
       {gets("/version"), gets("/apis")}},
  };
}

std::vector<Row> questions() {
  const std::string own = "/sluice/v1/";
  return {
      {"explain",
       team,
       calls(api::Explain{in_team("waiting")}),
       {gets(own + "namespaces/team/workloads/waiting/explain")}},
      {"estimate a local queue",
       team,
       calls(api::Estimate{local_queue_key("q", "team")}),
       {gets(own + "namespaces/team/localqueues/q/estimates")}},
      {"estimate a cluster queue",
       everybody,
       calls(api::Estimate{key_of(Kind::ClusterQueue, "q")}),
       {gets(own + "clusterqueues/q/estimates")}},
      {"ask what a unit would do",
       team,
       calls(api::WhatIf{{Manifest{team_unit("new")}}}),
       {{"POST", own + "what-if?namespace=team", workload("name: new")}}},
      {"read a namespace's usage",
       team,
       calls(api::Usage{{.since = std::chrono::floor<Duration>(std::chrono::system_clock::now()),
                         .namespaces = {"team"}}}),
       {gets(own + "usage?namespace=team")}},
      {"open the web page", everybody, {}, {gets("/ui"), gets("/ui/overview")}},
      {"read the metrics", unlimited, {}, {gets("/metrics")}},
  };
}

std::vector<Row> submissions() {
  const auto with_class = [](std::string_view name) {
    return team_unit("new").priority_class(name);
  };
  const auto waiting = [] { return team_unit("waiting").in("external"); };
  return {
      {"submit at the cap", owners, does(create(team_unit("new").priority(10))),
       submits("priority: 10")},
      {"submit above the cap", admins, does(create(team_unit("new").priority(11))),
       submits("priority: 11")},
      {"submit in a class at the cap", owners, does(create(with_class("normal"))),
       submits("priorityClassRef: " + class_named("normal"))},
      {"submit in a class above the cap", admins, does(upsert(with_class("high"))),
       submits("priorityClassRef: " + class_named("high"))},
      {"hide a high class behind a low value", admins, does(create(with_class("high").priority(1))),
       submits("priority: 1, priorityClassRef: " + class_named("high"))},
      {"submit in a class that is yet to come", admins, does(create(with_class("later"))),
       submits("priorityClassRef: " + class_named("later"))},
      {"raise one's own to the cap", owners, does(upsert(waiting().priority(10))),
       sets("waiting", "spec", "priority", "10")},
      {"raise one's own above the cap", admins, does("waiting", op::Update{waiting().priority(11)}),
       sets("waiting", "spec", "priority", "11")},
      {"move one's own to a high class", admins, does(upsert(waiting().priority_class("high"))),
       sets("waiting", "spec", "priorityClassRef", class_named("high"))},
      {"submit into a new namespace", top_admin, does(create(unit("new").in_namespace("spare")))},
  };
}

// What may be done to a unit, which is `allowed` to do it. NAME-held is claimed.
std::vector<Row> upkeep_of(const std::string& name, std::string_view allowed) {
  return {
      {"label " + name,
       allowed,
       does(upsert(team_unit(name).claimable().label("a", "b"))),
       {merges(units_path + "/" + name, "{metadata: {labels: {a: b}}}")}},
      {"suspend " + name, allowed, does(name, op::Suspend{}),
       sets(name, "spec", "active", "false")},
      {"resume " + name, allowed, does(name, op::Resume{})},
      {"claim " + name, allowed, calls(api::ClaimNext{in_team(name), {"worker", wait_limit}})},
      {"claim in a transaction " + name, allowed, does(name, op::Claim{"worker", wait_limit})},
      {"renew " + name, allowed, renews(name + "-held")},
      {"release " + name,
       allowed,
       does(name, op::Release{}),
       {merges(units_path + "/" + name + "/status", "{status: {admission: null}}")}},
      {"finish " + name, allowed, does(name, op::Finish{}), adds_condition(name, "Finished")},
      {"finish by force " + name, allowed, does(name + "-held", op::Finish{.force = true})},
      {"report ready pods of " + name, allowed,
       does(name, op::SetCondition{true_condition("PodsReady")}),
       adds_condition(name, "PodsReady")},
      {"report reclaimable pods of " + name, allowed, does(name, op::SetReclaimable{{"main", 1}}),
       sets(name, "status", "reclaimablePods", "[{name: main, count: 1}]")},
      {"delete " + name,
       allowed,
       does(name, op::Delete{}),
       {{"DELETE", units_path + "/" + name},
        {"DELETE", units_path + "?fieldSelector=metadata.name=" + name}}},
  };
}

std::vector<Row> own_admission() {
  const std::string admission =
      "{clusterQueue: external, podSetAssignments: [{name: main, count: 1, flavors: {cpu: f}, "
      "resourceUsage: {cpu: '1'}}]}";
  const auto approve = [](UnitStatus& status) {
    status.admission_checks.edit().front().state = CheckVerdict::Ready;
  };
  return {
      {"reserve", admins, does("waiting", op::Reserve{}),
       sets("waiting", "status", "admission", admission)},
      {"reserve by the status", admins,
       edits_status("waiting", [](UnitStatus& status) { status.admission = Admission{}; })},
      {"pass a check", admins, does("checked", op::SetCheck{{"gate", CheckVerdict::Ready}}),
       sets("checked", "status", "admissionChecks",
            "[{name: gate, state: Ready, message: m, lastTransitionTime: '" + time_now() + "'}]")},
      {"pass a check by the status", admins, edits_status("checked", approve)},
      {"drop a check",
       admins,
       edits_status("checked", [](UnitStatus& status) { status.admission_checks = {}; }),
       {merges(units_path + "/checked/status", "{status: {admissionChecks: null}}")}},
      {"evict", admins, does("own", op::Evict{}), adds_condition("own", "Evicted")},
      {"say that it was preempted", admins,
       edits_status("own",
                    [](UnitStatus& status) {
                      set_condition(status.conditions, true_condition("Preempted"));
                    }),
       adds_condition("own", "Preempted")},
      {"requeue", admins, does("waiting", op::SetCondition{true_condition("Requeued")}),
       adds_condition("waiting", "Requeued")},
      {"set the backoff", admins,
       edits_status("waiting", [](UnitStatus& status) { status.requeue_state = RequeueState{1}; }),
       sets("waiting", "status", "requeueState", "{count: 1}")},
  };
}

std::vector<Row> administration(const std::string& backup_directory) {
  const std::string label = "{metadata: {labels: {a: b}}}";
  return {
      {"claim the next of a queue", owners,
       calls(api::ClaimNext{local_queue_key("q", "team"), {"worker", wait_limit}})},
      {"create a local queue",
       admins,
       does(create(local_queue("new", "q").in_namespace("team"))),
       {{"POST", team_path + "/localqueues", "{metadata: {name: new}, spec: {clusterQueue: q}}"}}},
      {"hold a local queue",
       admins,
       does({local_queue_key("idle", "team"), op::Suspend{}}),
       {merges(team_path + "/localqueues/idle", "{spec: {stopPolicy: Hold}}")}},
      {"take a lease",
       admins,
       does(create(make_object({Kind::Lease, "team", "new"}).definition)),
       {{"POST", "/apis/coordination.k8s.io/v1/namespaces/team/leases",
         "{metadata: {name: new}}"}}},
      {"change quota",
       top_admin,
       does(upsert(cluster_queue("q").cpu(200))),
       {merges(kueue + "/clusterqueues/q", "{spec: {cohortName: rich}}")}},
      {"create a flavor",
       top_admin,
       does(create(flavor("new"))),
       {{"POST", kueue + "/resourceflavors", "{metadata: {name: new}}"}}},
      {"create a class",
       top_admin,
       does(create(priority_class("new", 1))),
       {{"POST", kueue + "/workloadpriorityclasses", "{metadata: {name: new}, value: 1}"}}},
      {"label a namespace",
       top_admin,
       does(upsert(name_space("team").label("a", "b"))),
       {merges("/api/v1/namespaces/team", label)}},
      {"change the settings", top_admin, does(upsert(settings({})))},
      {"make a backup", top_admin, calls(api::Backup{backup_directory})},
  };
}

class Roles : public testing::Test {
 protected:
  static std::string identities() {
    std::string all = identity("rival", "role: submitter");
    for (const Column& column : columns) all += identity(column.name, column.rights);
    return all;
  }

  void SetUp() override {
    Transaction base = working_queue(cluster_queue("q").cpu(100));
    const std::vector<Box<Definition>> more{
        admission_check("gate"),
        cluster_queue("checked").cpu(100).check("gate"),
        cluster_queue("external").cpu(100).annotation(annotation::admission, "external"),
        local_queue("q", "q").in_namespace("team"),
        local_queue("idle", "q").in_namespace("team"),
        local_queue("checked", "checked").in_namespace("team"),
        local_queue("external", "external").in_namespace("team"),
        priority_class("normal", 10),
        priority_class("high", 11)};
    for (const Box<Definition>& definition : more) base.operations.push_back(create(definition));
    base.operations.emplace_back(key_of(Kind::AdmissionCheck, "gate"),
                                 op::SetCondition{true_condition("Active")});
    must(root_.transact(base));
    for (const auto& [key, revision] : state()) base_.insert(key);
  }

  void check(const std::vector<Row>& rows) {
    for (const Column& column : columns) {
      Client client = server.connect_as(column.name);
      Client& owner = column.submits ? client : rival_;
      set_scene(owner);
      for (const Row& row : rows) {
        SCOPED_TRACE(column.name + ": " + row.operation);
        const bool allowed = row.allowed.find(column.letter) != std::string_view::npos;
        const auto judge = [&](const std::function<std::string()>& attempt) {
          const auto before = state();
          const std::string refusal = attempt();
          EXPECT_EQ(refusal, allowed ? "" : "forbidden");
          if (state() == before) return;
          EXPECT_TRUE(allowed) << "a refused request has changed something";
          set_scene(owner);
        };
        if (row.native) judge([&] { return try_native(client, row.native); });
        for (const HttpStep& step : row.http) {
          SCOPED_TRACE(step.method + " " + step.target + " " + step.type);
          judge([&] { return try_http(column.name, step); });
        }
      }
    }
  }

  SecureServer server{identities()};

 private:
  static std::string try_native(Client& client, const NativeStep& step) {
    const Result<> outcome = step(client);
    if (outcome) return "";
    return outcome.error().code == Code::Forbidden ? "forbidden" : to_string(outcome.error());
  }

  std::string try_http(const std::string& name, HttpStep step) const {
    if (step.method == "PUT") {
      codec::Json whole = server.https(token_of("admin"))->send("GET", step.target).body;
      const codec::Json change = yaml(step.body);
      for (const auto& [part, members] : change.members()) {
        for (const auto& [member, value] : members.members()) whole.edit(part).set(member, value);
      }
      step.body = to_string(whole);
    }
    const Answer answer =
        server.https(token_of(name))->send(step.method, step.target, step.body, step.type);
    if (answer.status == 200 || answer.status == 201) return "";
    const bool forbidden = answer.status == 403 && answer["details.causes"] == "null";
    return forbidden ? "forbidden" : fmt::format("{} {}", answer.status, answer.message.body);
  }

  std::map<Key, Revision> state() {
    std::map<Key, Revision> all;
    const api::Page page = must(root_.list({}));
    for (const ObjectPtr& object : page.objects) all[object->key()] = object->edited_at;
    return all;
  }

  void set_scene(Client& owner) {
    Transaction clearing;
    const api::Page page = must(root_.list({}));
    for (const ObjectPtr& object : page.objects) {
      if (base_.contains(object->key())) continue;
      if (object->kind() == Kind::Unit && object->status_as<UnitStatus>().claim) {
        clearing.operations.emplace_back(object->key(), op::Finish{.force = true});
      }
      clearing.operations.emplace_back(object->key(), op::Delete{});
    }
    must(root_.transact(clearing));
    poll_until(root_, [&] { return state().size() == base_.size(); });

    const auto submit = [](Client& client, const std::string& name, Transaction units) {
      const Box<Definition> held = team_unit(name + "-held");
      units.operations.push_back(create(team_unit(name).claimable()));
      units.operations.emplace_back(held->key,
                                    op::Create{held, false, Claim{"w", std::chrono::hours(1)}});
      must(client.transact(units));
    };
    submit(rival_, "theirs", {});
    submit(owner, "own",
           {{create(team_unit("waiting").in("external")),
             create(team_unit("checked").in("checked"))}});
  }

  Client root_ = connect_to(server.address());
  Client rival_ = server.connect_as("rival");
  std::set<Key> base_;
};

TEST_F(Roles, Reading) { check(reads()); }
TEST_F(Roles, Asking) { check(questions()); }
TEST_F(Roles, Submitting) { check(submissions()); }
TEST_F(Roles, OwnUnits) { check(upkeep_of("own", owners)); }
TEST_F(Roles, OtherPeoplesUnits) { check(upkeep_of("theirs", admins)); }
TEST_F(Roles, OwnAdmission) { check(own_admission()); }
TEST_F(Roles, Administration) { check(administration(server.directory() / "backup")); }

TEST(LimitedIdentity, IsToldNoNameOfAnotherNamespace) {
  const SecureServer server(identity("all", "role: reader") +
                            identity("limited", "role: reader, namespaces: default"));
  const auto hidden = [](std::string_view name) {
    return unit(name).in_namespace("hidden-team").in("hidden-queue").cpu(4);
  };
  Transaction scene = working_queue(cluster_queue("q").cpu(4).strict().preempts());
  scene.operations.push_back(create(local_queue("hidden-queue", "q").in_namespace("hidden-team")));
  scene.operations.push_back(
      create(hidden("hidden-a").annotation(annotation::expected_duration, "1h")));
  scene.operations.push_back(create(hidden("hidden-b")));
  scene.operations.push_back(create(unit("mine").cpu(4)));
  must(connect_to(server.address()).transact(scene));

  for (const HttpStep& step :
       {gets("/sluice/v1/namespaces/default/workloads/mine/explain"),
        gets("/sluice/v1/namespaces/default/localqueues/q/estimates"),
        gets("/sluice/v1/clusterqueues/q/estimates"),
        HttpStep{"POST", "/sluice/v1/what-if", workload("name: new", 4, 1)},
        gets("/sluice/v1/usage"), gets("/sluice/v1/workloads"), gets("/ui/overview?queue=q")}) {
    const auto answer_to = [&](std::string_view name) {
      const Answer answer = server.https(token_of(name))->send(step.method, step.target, step.body);
      EXPECT_EQ(answer.status, 200) << answer.message.body;
      return answer.message.body;
    };
    EXPECT_THAT(answer_to("all"), testing::HasSubstr("hidden")) << step.target;
    EXPECT_THAT(answer_to("limited"), testing::Not(testing::HasSubstr("hidden"))) << step.target;
  }
}

}  // namespace
}  // namespace sluice::test
