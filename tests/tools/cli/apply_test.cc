// What `apply` makes of files, given what is stored already.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/command_line.h"

namespace sluice::test {
namespace {

using nlohmann::json;

std::string document(const std::string& version, const std::string& kind,
                     const std::string& metadata, const std::string& rest) {
  return "---\napiVersion: " + version + "\nkind: " + kind + "\nmetadata: {" + metadata + "}\n" +
         rest + "\n";
}
std::string kueue_object(const std::string& kind, const std::string& name,
                         const std::string& rest = {}) {
  return document("kueue.x-k8s.io/v1beta2", kind, "name: " + name, rest);
}
std::string pods(int cpu = 1, const std::string& more = {}) {
  return "template: {spec: {" + more +
         "containers: [{name: c, resources: {requests: {cpu: " + std::to_string(cpu) + "}}}]}}";
}
std::string unit_manifest(const std::string& name, const std::string& more = {}) {
  return kueue_object("Workload", name,
                      "spec: {queueName: q, " + more + "podSets: [{" + pods() + "}]}");
}
std::string in_queue(const std::string& name) {
  return "name: " + name + ", labels: {kueue.x-k8s.io/queue-name: q}";
}
std::string job(const std::string& name, const std::string& spec = pods()) {
  return document("batch/v1", "Job", in_queue(name), "spec: {" + spec + "}");
}
std::string volcano_job(const std::string& name) {
  return document("batch.volcano.sh/v1alpha1", "Job", "name: " + name,
                  "spec: {queue: q, tasks: [{name: main, replicas: 1, " + pods() + "}]}");
}
std::string member(const std::string& name, int count) {
  return document("batch/v1", "Job",
                  "name: " + name + ", annotations: {scheduling.k8s.io/group-name: g}",
                  "spec: {parallelism: " + std::to_string(count) + ", " + pods() + "}");
}
std::string group(int minimum, const std::string& metadata = "name: g") {
  const std::string count = std::to_string(minimum);
  return document("scheduling.volcano.sh/v1beta1", "PodGroup", metadata,
                  "spec: {queue: q, minMember: " + count + ", minResources: {cpu: " + count + "}}");
}
std::string priority_class(const std::string& name, int value, bool is_default = false) {
  return document("scheduling.k8s.io/v1", "PriorityClass", "name: " + name,
                  "value: " + std::to_string(value) + (is_default ? "\nglobalDefault: true" : ""));
}

const std::string queues =
    kueue_object("ResourceFlavor", "f") +
    kueue_object(
        "ClusterQueue", "q",
        "spec: {namespaceSelector: {}, preemption: {withinClusterQueue: LowerPriority}, "
        "resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, "
        "nominalQuota: 4}]}]}]}") +
    kueue_object("LocalQueue", "q", "spec: {clusterQueue: q}");

class Applying : public CommandLine {
 protected:
  Applying() { apply(queues); }

  Exit send(const std::string& command, const std::string& text) {
    return server().sluice(words(command + " -f -"), {.input = text});
  }
  // Expects success, and returns stdout and then stderr.
  std::string apply(const std::string& text, const std::string& command = "apply") {
    const Exit exit = send(command, text);
    EXPECT_TRUE(exit.ok()) << text << exit;
    return exit.out + exit.err;
  }
  std::string refusal_of(const std::string& text, const std::string& command = "apply") {
    const Exit exit = send(command, text);
    EXPECT_EQ(exit.code, 1) << text << exit;
    return exit.err;
  }
  json get(const std::string& what) const { return json::parse(ok("get " + what + " -o json")); }
  int priority_of(const std::string& unit) const {
    return get("unit " + unit).at("spec").value("priority", 0);
  }
  json reserved_cpu() const {
    return get("clusterqueue q").at("/status/flavorsReservation/0/resources/0/total"_json_pointer);
  }
  void restart_with(const std::string& text) {
    server().directory().write("start.yaml", text);
    server().flags() = {"--apply", server().directory() / "start.yaml"};
    server().restart();
  }
};

TEST_F(Applying, ADefaultClassCountsFromTheStoreOrFromAnywhereInTheFiles) {
  const std::string usual = job("usual", pods(4));
  apply(usual + priority_class("normal", 100, true) + priority_class("low", 10));
  apply(job("scavenger", pods(4, "priorityClassName: low, ")));
  EXPECT_EQ(phases(), "scavenger=pending usual=admitted");
  EXPECT_EQ(priority_of("usual"), 100);
  ok("submit plain --queue q --request cpu=1");
  EXPECT_EQ(priority_of("plain"), 100);

  server().directory().write("files/a.yaml", job("later") + unit_manifest("own", "priority: 0, "));
  server().directory().write("files/b.yaml",
                             kueue_object("WorkloadPriorityClass", "default", "value: 7"));
  ok("apply -f", {server().directory() / "files"});
  EXPECT_EQ(priority_of("later"), 7);
  EXPECT_EQ(priority_of("own"), 0);
  EXPECT_EQ(apply(usual), "unit default/usual unchanged\n");
}

TEST_F(Applying, AUnitFromBeforeTheDefaultClassStaysWithout) {
  apply(job("early"));
  apply(priority_class("normal", 100, true));
  EXPECT_EQ(apply(job("early")), "unit default/early unchanged\n");
}

TEST_F(Applying, AMissingClassIsNamed) {
  EXPECT_TRUE(has(apply(job("j", pods(1, "priorityClassName: hihg, "))),
                  "there is no PriorityClass \"hihg\""));
}

TEST_F(Applying, AJobAndItsGroupMakeTheSameUnitInEitherOrder) {
  apply(group(3) + member("j", 6));
  const json together = get("unit j").at("spec");
  EXPECT_EQ(together.at("podSets").at(0).at("minCount"), 3);
  for (const std::string command : {"apply", "create"}) {
    for (const auto& [first, second] :
         {std::pair(group(3), member("j", 6)), std::pair(member("j", 6), group(3))}) {
      ok("delete unit j");
      apply(first, command);
      EXPECT_TRUE(has(apply(second, "what-if"), "admitted"));
      apply(second, command);
      EXPECT_EQ(phases(), "j=admitted");
      EXPECT_EQ(get("unit j").at("spec"), together);
      EXPECT_EQ(reserved_cpu(), "4");
      for (const std::string& again : {first, second, first + second}) {
        EXPECT_TRUE(has(apply(again), "unit default/j unchanged"));
        EXPECT_TRUE(has(refusal_of(again, "create"), "already exists"));
      }
    }
  }
}

TEST_F(Applying, AGroupMayHaveTheNameOfItsJob) {
  apply(group(2));
  apply(member("g", 2));
  EXPECT_EQ(phases(), "g=admitted");
  EXPECT_EQ(get("unit g").at("metadata").at("annotations").at("sluice/job-kind"), "Job");
}

TEST_F(Applying, AGangWaitsUntilItHasItsPods) {
  apply(member("a", 2), "apply --queue q");
  EXPECT_EQ(phases(), "a=pending");
  EXPECT_TRUE(has(apply(group(4)), "needs 4 pods, and has 2"));
  EXPECT_EQ(phases(), "a=pending");
  apply(member("b", 2));
  EXPECT_EQ(phases(), "g=admitted");
  EXPECT_EQ(reserved_cpu(), "4");
  const json whole = get("unit g");
  apply(member("a", 2), "apply --queue q");
  EXPECT_EQ(get("unit g").at("spec"), whole.at("spec"));
  EXPECT_EQ(get("unit g").at("status"), whole.at("status"));
}

TEST_F(Applying, AGroupServesFurtherJobs) {
  apply(group(2) + member("a", 2));
  apply(member("b", 1));
  EXPECT_EQ(phases(), "a=admitted b=admitted");
  ok("finish a");
  ok("finish b");
  EXPECT_TRUE(has(apply(group(2)), "has finished and will not run again"));
  apply(group(2) + member("c", 2));
  EXPECT_EQ(phases(), "a=finished b=finished c=admitted");
}

TEST_F(Applying, AGroupThatAJobMadeAddsNothingToIt) {
  const auto made_by = [](const std::string& name) {
    return group(1, "name: " + name + "-1, ownerReferences: [{kind: Job, name: " + name + "}]");
  };
  for (const std::string& text : {volcano_job("a"), made_by("a"), made_by("b"), volcano_job("b")}) {
    apply(text);
  }
  EXPECT_EQ(phases(), "a=admitted b=admitted");
  EXPECT_EQ(reserved_cpu(), "2");
}

TEST_F(Applying, AJobAndItsGroupAtOnceMakeOneUnit) {
  for (int round = 0; round < 10; ++round) {
    Process one(server().command({"apply", "-f", "-"}), {.input = group(2)});
    Process other(server().command({"apply", "-f", "-"}), {.input = member("j", 2)});
    EXPECT_TRUE(one.wait().ok()) << one.wait();
    EXPECT_TRUE(other.wait().ok()) << other.wait();
    ASSERT_EQ(phases(), "j=admitted");
    ok("delete unit j");
  }
}

TEST_F(Applying, AUnitIsNotReplacedByOneOfAnotherKind) {
  const std::vector<std::pair<std::string, std::string>> kinds = {
      {job("x"), "Job of batch"},
      {volcano_job("x"), "Job of batch.volcano.sh"},
      {document("kubeflow.org/v1", "PyTorchJob", in_queue("x"),
                "spec: {pytorchReplicaSpecs: {Main: {" + pods() + "}}}"),
       "PyTorchJob of kubeflow.org"},
      {group(1, "name: x"), "PodGroup of scheduling.volcano.sh"},
      {unit_manifest("x"), "Workload"}};
  for (const auto& [first, first_kind] : kinds) {
    apply(first);
    const json stored = get("unit x");
    for (const auto& [second, second_kind] : kinds) {
      if (second == first) continue;
      EXPECT_TRUE(has(refusal_of(second),
                      "stands for a " + first_kind + ", which this " + second_kind + " would"));
    }
    EXPECT_EQ(get("unit x"), stored);
    ok("delete unit x");
  }
}

TEST_F(Applying, WhatIsBeingDeletedIsRefusedButDoesNotStopAStart) {
  const std::string task = unit_manifest("task", "claimPolicy: {}, ");
  apply(task);
  ok("claim --queue q --lease 1h");
  ok("delete unit task");
  ok("delete clusterqueue q");
  EXPECT_TRUE(has(refusal_of(task), "is being deleted"));
  EXPECT_TRUE(has(refusal_of(queues), "is being deleted"));

  restart_with(queues + kueue_object("Cohort", "new"));
  EXPECT_TRUE(has(server().process().err(), "not applied at this start"));
  EXPECT_TRUE(has(server().process().err(), "cluster queue q"));
  ok("get cohort new");
}

TEST_F(Applying, ANamespaceThatIsBeingDeletedDoesNotStopAStart) {
  const std::string held = "name: u, namespace: team, finalizers: [example.com/held]";
  apply(document("kueue.x-k8s.io/v1beta2", "Workload", held, "spec: {podSets: [{}]}"));
  ok("delete namespace team");
  restart_with(document("kueue.x-k8s.io/v1beta2", "LocalQueue", "name: q, namespace: team",
                        "spec: {clusterQueue: q}"));
  EXPECT_TRUE(has(server().process().err(), "not applied at this start"));
  EXPECT_TRUE(has(server().process().err(), "being deleted"));
}

TEST_F(Applying, AFinishedUnitSaysThatItWillNotRunAgain) {
  apply(job("j"));
  ok("finish j");
  const std::string notice = "unit default/j has finished and will not run again";
  EXPECT_TRUE(has(apply(job("j")), notice));
  EXPECT_TRUE(has(refusal_of(job("j", pods(2))), notice));
}

TEST_F(Applying, AListingBringsBackOnlyWhatHadNotEnded) {
  apply(unit_manifest("done") + job("running"));
  ok("finish done");
  const std::string listing = server().sluice(words("get units -o yaml")).out;
  ok("delete unit done");
  ok("delete unit running");
  EXPECT_TRUE(has(apply(listing), "Workload \"done\" has ended"));
  EXPECT_EQ(phases(), "running=admitted");
  apply(listing, "apply --rerun");
  EXPECT_EQ(phases(), "done=admitted running=admitted");
  EXPECT_TRUE(has(apply(job("over") + "status: {succeeded: 1}"), "has ended"));
  EXPECT_EQ(reserved_cpu(), "2");
}

TEST_F(Applying, ASuspensionStaysUnlessTheFileStatesIt) {
  ok("suspend clusterqueue q");
  ok("suspend queue q");
  apply(unit_manifest("u") + job("j"));
  ok("suspend u");
  ok("suspend j");
  const std::string all = queues + unit_manifest("u") + job("j") + job("new");
  EXPECT_FALSE(has(apply(all, "what-if"), "admitted"));
  apply(all);
  restart_with(queues);
  EXPECT_EQ(get("clusterqueue q").at("spec").at("stopPolicy"), "Hold");
  EXPECT_EQ(get("queue q").at("spec").at("stopPolicy"), "Hold");
  EXPECT_EQ(phases(), "j=inactive new=pending u=inactive");

  ok("resume clusterqueue q");
  const std::string stated =
      kueue_object("LocalQueue", "q", "spec: {clusterQueue: q, stopPolicy: None}") +
      unit_manifest("u", "active: true, ");
  EXPECT_TRUE(has(apply(stated, "what-if"), "admitted"));
  apply(stated);
  EXPECT_EQ(phases(), "j=inactive new=admitted u=admitted");
}

TEST_F(Applying, UnknownFieldsFollowTheValidateOption) {
  const std::string slips =
      job("j", pods(1, "shade: 1, ")) +
      kueue_object("Workload", "u", "spec: {podSets: [{" + pods(1, "tint: 1, ") + "}]}") +
      kueue_object("Cohort", "c", "spec: {hue: 1}");
  for (const std::string command : {"apply", "create", "what-if", "apply --validate=true"}) {
    EXPECT_TRUE(has(refusal_of(slips, command), "spec.template.spec.shade: unknown field"));
  }
  const std::string warned = apply(slips, "apply --validate warn");
  for (const auto* field : {"shade", "tint", "hue"}) EXPECT_TRUE(has(warned, field));
  EXPECT_FALSE(has(apply(slips, "apply --validate=false"), "warning"));
  EXPECT_THAT(ok("get units -o json"), testing::Not(testing::ContainsRegex("shade|tint")));
}

TEST_F(Applying, TheIndexLabelsOfAPodSetAreKept) {
  const auto with = [](const std::string& request) {
    return kueue_object("Workload", "u", "spec: {podSets: [{topologyRequest: {" + request + "}}]}");
  };
  apply(with("podIndexLabel: index"));
  EXPECT_EQ(get("unit u").at("/spec/podSets/0/topologyRequest/podIndexLabel"_json_pointer),
            "index");
  EXPECT_TRUE(has(refusal_of(with("required: rack")), "topology-aware scheduling"));
}

}  // namespace
}  // namespace sluice::test
