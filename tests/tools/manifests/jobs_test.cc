#include <gmock/gmock.h>

#include <sstream>

#include "engine/engine.h"
#include "engine/quota/requests.h"
#include "tests/support/builders.h"
#include "tools/manifests/kind_table.h"
#include "tools/manifests/manifests.h"

namespace sluice::manifests {
namespace {

using testing::HasSubstr;

const std::string one_cpu = "template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}";

std::string job_text(const std::string& type, const std::string& metadata,
                     const std::string& spec) {
  return "---\n" + type + "\nmetadata: {" + metadata + "}\nspec: {" + spec + "}\n";
}
std::string batch_job(const std::string& metadata, const std::string& spec) {
  return job_text("apiVersion: batch/v1\nkind: Job", metadata, spec);
}
std::string volcano_job(const std::string& spec) {
  return job_text("apiVersion: batch.volcano.sh/v1alpha1\nkind: Job", "name: j", spec);
}
std::string training_job(const std::string& metadata, const std::string& spec) {
  return job_text("apiVersion: training.kubedl.io/v1alpha1\nkind: TFJob", metadata, spec);
}
std::string pod_group(const std::string& spec, const std::string& metadata = "name: g") {
  return job_text("apiVersion: scheduling.volcano.sh/v1beta1\nkind: PodGroup", metadata, spec);
}
std::string job_in_group(const std::string& name) {
  return batch_job("name: " + name + ", annotations: {scheduling.k8s.io/group-name: g}",
                   "parallelism: 4, " + one_cpu);
}

// "name in queue: pod sets, priority, charged cpu" for each unit, then the warnings; or the error.
std::string units_of(const std::string& text, const Options& options = {}) {
  const Result<File> file = read_text("f", text, options);
  if (!file) return to_string(file.error());
  std::ostringstream out;
  for (const FileObject& entry : file->entries) {
    const auto& spec = entry.object.spec_as<UnitSpec>();
    out << entry.object.key().name << " in " << spec.queue_name << ':';
    for (const PodSet& pods : spec.pod_sets) {
      out << ' ' << pods.name << '=' << pods.count;
      if (pods.min_count) out << '/' << *pods.min_count;
    }
    if (spec.priority) out << " priority " << *spec.priority;
    if (const auto& ref = spec.priority_class_ref)
      out << ' ' << info(ref->kind).name << ' ' << ref->name;
    for (const ResourceAmount& total : total_requests(spec).charged) out << ", " << total.amount;
    out << ';';
  }
  for (const std::string& warning : file->warnings) out << ' ' << warning;
  return out.str();
}

TEST(Job, TakesTheMinimumOfEachTaskAndATimeLimit) {
  const std::string group = "minMember: 5, minTaskMember: {a: 3, b: 1}";
  EXPECT_THAT(units_of(job_in_group("a") + job_in_group("b") + pod_group(group)),
              HasSubstr("a=4 b=4/1,"));
  const File file = read_text("f",
                              batch_job("name: j, labels: {kueue.x-k8s.io/queue-name: q, "
                                        "kueue.x-k8s.io/max-exec-time-seconds: '90'}",
                                        one_cpu),
                              {})
                        .value();
  EXPECT_EQ(file.entries.at(0).object.spec_as<UnitSpec>().maximum_execution_time_seconds, 90);
}

TEST(Job, BecomesAUnit) {
  const std::string workers = "tfReplicaSpecs: {Worker: {replicas: 3, " + one_cpu + "}}";
  const std::vector<std::pair<std::string, const char*>> cases = {
      {batch_job("name: j, labels: {kueue.x-k8s.io/queue-name: q}", "suspend: true, " + one_cpu),
       "j in q: main=1, 1000;"},
      {batch_job("name: j, annotations: {kueue.x-k8s.io/job-min-parallelism: 2}, labels: "
                 "{kueue.x-k8s.io/queue-name: q, kueue.x-k8s.io/priority-class: p}",
                 "parallelism: 9, completions: 5, " + one_cpu),
       "j in q: main=5/2 WorkloadPriorityClass p, 5000;"},
      {batch_job("generateName: j-", "template: {spec: {priorityClassName: p}}"),
       " in default: main=1 PriorityClass p;"},
      {training_job("name: j, namespace: team",
                    "tfReplicaSpecs: {PS: {" + one_cpu +
                        "}, Worker: {replicas: 3, spotReplicaSpec: {spotReplicaNumber: 2}, " +
                        one_cpu + "}}"),
       "j in team: ps=1 worker=1 worker-spot=2, 2000;"},
      {training_job("name: j",
                    "schedulingPolicy: {queue: q, priority: 0, priorityClassName: p}, " + workers),
       "j in q: worker=3 priority 0, 3000;"},
      {training_job("name: j, labels: {kueue.x-k8s.io/queue-name: q}",
                    "enableDynamicWorker: true, runPolicy: {schedulingPolicy: {priorityClass: p, "
                    "minAvailable: 2}}, " +
                        workers),
       "j in q: worker=3/2 PriorityClass p, 3000;"},
      {volcano_job("queue: q, minAvailable: 4, tasks: [{name: a, replicas: 2, " + one_cpu +
                   "}, {name: b, replicas: 4, " + one_cpu + "}]"),
       "j in q: a=2 b=4/2, 6000;"},
      {volcano_job("tasks: [{replicas: 5, minAvailable: 3, " + one_cpu + "}]"),
       "j in default: default0=5/3, 5000;"},
      {pod_group("minMember: 4, minResources: {cpu: 2, pods: 4}"), "g in default: main=4, 2000;"},
      {pod_group("minMember: 3, minResources: {cpu: 1}"), "g in default: main=2 rest=1, 1000;"},
      {pod_group("minMember: 3, queue: q, priorityClassName: p") + job_in_group("j"),
       "j in q: main=4/3 PriorityClass p, 4000;"},
      {job_in_group("a") + job_in_group("b") + pod_group("minMember: 8"),
       "g in default: a=4 b=4, 8000;"},
      {volcano_job("tasks: [{name: a, replicas: 2, " + one_cpu + "}]") +
           pod_group("minMember: 2", "name: j-1, ownerReferences: [{name: j}]"),
       "j in default: a=2, 2000;"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(units_of(text), expected) << text;
  EXPECT_EQ(units_of(cases[1].first, {.queue = "other"}).substr(0, 11), "j in other:");
}

TEST(Job, GetsAWarningOrAnErrorThatNamesTheSetting) {
  const std::string task = "replicas: 3, " + one_cpu;
  const std::vector<std::pair<std::string, const char*>> cases = {
      {volcano_job("minAvailable: 1, tasks: [{name: a, " + task + "}, {name: b, " + task + "}]"),
       "f:5: spec.minAvailable: each pod set keeps one pod, so the unit needs 2 pods, not 1"},
      {volcano_job("networkTopology: {}, tasks: [{" + task + "}]"),
       "; f:5: spec.networkTopology: has no equivalent in sluice and is ignored"},
      {batch_job("name: j, annotations: {kueue.x-k8s.io/elastic-job: 'true'}", one_cpu),
       "; f:4: metadata.annotations[kueue.x-k8s.io/elastic-job]: has no equivalent"},
      {volcano_job("tasks: [{name: t, replicas: 1, template: {spec: {priorityClassName: high, "
                   "containers: [{name: c}]}}}]"),
       "spec: the priorityClassName of its pods does not order the unit"},
      {job_in_group("j"), "; f:2: the unit waits until the PodGroup \"g\" is applied"},
      {job_in_group("j") + pod_group("minMember: 5"), "the PodGroup \"g\" needs 5 pods, and has 4"},
      {batch_job("name: j", "parallelism: many, " + one_cpu), "f:5: spec.parallelism: must be a"},
      {batch_job("name: j", one_cpu) + batch_job("name: j", "parallelism: 2, " + one_cpu),
       "also becomes a unit of this name"},
      {batch_job("name: j", "activeDeadlineSeconds: 9, " + one_cpu),
       "; f:5: spec.activeDeadlineSeconds: is left to whatever runs the job"},
      {batch_job("name: j", "suspend: true, " + one_cpu), "; f:5: spec.suspend: does not hold"},
      {batch_job("name: j, labels: {kueue.x-k8s.io/queuename: q}", one_cpu),
       "; f:4: metadata.labels[kueue.x-k8s.io/queuename]: means nothing"},
      {batch_job("name: j", "template: {metadata: {labels: {kueue.x-k8s.io/queue-name: q}}}"),
       "counts on a job and not on its pods"},
      {batch_job("name: j", "template: {spec: {runtimeClassName: kata}}"),
       "; f:5: spec.template.spec.runtimeClassName: its overhead"},
      {training_job("name: j", "cronPolicy: {}, tfReplicaSpecs: {PS: {" + one_cpu + "}}"),
       "; f:5: spec.cronPolicy: has no equivalent"},
      {job_text("apiVersion: scheduling.k8s.io/v1alpha2\nkind: PodGroup", "name: g",
                "schedulingPolicy: {gang: {minCount: 5}}"),
       "and not those of \"scheduling.k8s.io/v1alpha2\""},
      {batch_job("name: j", ""), "f:5: spec.template: is required"},
      {volcano_job("tasks: []") + pod_group("minResources: {cpu: x}"),
       "spec.tasks: must have a pod template"},
      {batch_job("name: j", "template: {spec: {\n overhead: {cpu: -1}}}"),
       "f:6: spec.podSets[0].template.spec.overhead[cpu]: must be 0 or more"},
      {batch_job("name: j", one_cpu) + volcano_job("tasks: [{" + task + "}]"),
       "f:9: metadata.name: the Job of batch at f:2 also becomes a unit of this name, so this Job "
       "of batch.volcano.sh would replace it"},
  };
  for (const auto& [text, expected] : cases) EXPECT_THAT(units_of(text), HasSubstr(expected));
}

TEST(Job, FollowsKueuesLabelsBeforeItsOwnFields) {
  const std::string labelled =
      "name: j, annotations: {scheduling.k8s.io/group-name: g}, "
      "labels: {kueue.x-k8s.io/queue-name: q, kueue.x-k8s.io/priority-class: urgent}";
  const std::string own = "queue: other, priorityClassName: low";
  const std::string workers = "tfReplicaSpecs: {Main: {" + one_cpu + "}}";
  for (const std::string& job :
       {training_job(labelled, "schedulingPolicy: {" + own + "}, " + workers),
        training_job(labelled, "runPolicy: {schedulingPolicy: {priority: 3}}, " + workers),
        job_text("apiVersion: batch.volcano.sh/v1alpha1\nkind: Job", labelled,
                 own + ", tasks: [{name: main, replicas: 1, " + one_cpu + "}]")}) {
    EXPECT_EQ(units_of(job + pod_group(own)), "j in q: main=1 WorkloadPriorityClass urgent, 1000;");
  }
}

TEST(Job, TakesTheClassOfItsLeadingPods) {
  const auto of_class = [](const std::string& name) {
    return "{template: {spec: {priorityClassName: " + name + "}}}";
  };
  EXPECT_THAT(units_of(training_job("name: j, labels: {kueue.x-k8s.io/queue-name: q}",
                                    "tfReplicaSpecs: {Worker: " + of_class("low") +
                                        ", Chief: " + of_class("high") + "}")),
              HasSubstr("PriorityClass high"));
}

TEST(TrainingJob, ShrinksOnlyIfItSaysThatItIsElastic) {
  const std::string pods =
      "pytorchReplicaSpecs: {Master: {" + one_cpu + "}, Worker: {replicas: 7, " + one_cpu + "}}";
  const std::string three = "runPolicy: {schedulingPolicy: {minAvailable: 3}}, ";
  const std::vector<std::pair<std::string, const char*>> cases = {
      {three,
       "master=1 worker=7, 8000; f:5: spec.runPolicy.schedulingPolicy.minAvailable: the job"},
      {three + "elasticPolicy: {rdzvBackend: c10d}, ", "master=1 worker=7, 8000;"},
      {three + "elasticPolicy: {minReplicas: 1}, ", "master=1 worker=7/2, 8000;"},
      {three + "elasticPolicy: {minReplicas: 4}, ", "master=1 worker=7/4, 8000;"},
      {three + "enableElastic: true, ", "master=1 worker=7/2, 8000;"},
      {"elasticPolicy: {minReplicas: 2, maxReplicas: 9}, ",
       "worker=7/2, 8000; f:5: spec.elasticPolicy.maxReplicas: is ignored"},
  };
  for (const auto& [spec, expected] : cases) {
    EXPECT_THAT(units_of(training_job("name: j", spec + pods)), HasSubstr(expected)) << spec;
  }
  EXPECT_THAT(
      units_of(training_job("name: j, annotations: {scheduling.k8s.io/group-name: g}", pods) +
               pod_group("minMember: 3")),
      HasSubstr("master=1 worker=7, 8000;"));
}

TEST(VolcanoJob, IgnoresTheMinimumsOfItsTasksIfItsOwnIsBelowTheirSum) {
  const std::string tasks = ", tasks: [{name: a, replicas: 6, " + one_cpu +
                            "}, {name: b, replicas: 5, minAvailable: 3, " + one_cpu + "}]";
  EXPECT_EQ(units_of(volcano_job("minAvailable: 7" + tasks)), "j in default: a=6/2 b=5, 11000;");
  EXPECT_EQ(units_of(volcano_job("minAvailable: 9" + tasks)), "j in default: a=6 b=5/3, 11000;");
}

TEST(VolcanoJob, ShrinksEachTaskToItsOwnMinimum) {
  EXPECT_EQ(units_of(volcano_job("tasks: [{name: a, replicas: 5, minAvailable: 2, " + one_cpu +
                                 "}, {name: b, replicas: 6, minAvailable: 3, " + one_cpu + "}]")),
            "j in default: a=5/2 b=6/3, 11000;");
}

TEST(PodGroup, OfTheCoschedulingPluginIsNamedByALabel) {
  EXPECT_EQ(units_of(job_text("apiVersion: scheduling.x-k8s.io/v1alpha1\nkind: PodGroup", "name: g",
                              "minMember: 2") +
                     batch_job("name: j",
                               "parallelism: 3, template: {metadata: {labels: "
                               "{scheduling.x-k8s.io/pod-group: g}}}")),
            "j in default: main=3/2;");
}

TEST(Job, ThatHasEndedIsLeftOutUnlessAskedFor) {
  const auto shows = [](const std::string& type) {
    return "status: {conditions: [{type: " + type + ", status: 'True'}]}\n";
  };
  const std::string batch = batch_job("name: j", one_cpu);
  const std::string training = training_job("name: j", "tfReplicaSpecs: {PS: {" + one_cpu + "}}");
  const std::string volcano = volcano_job("tasks: [{replicas: 1, " + one_cpu + "}]");
  const std::string group = pod_group("minMember: 1, minResources: {cpu: 1}");
  for (const std::string& text :
       {batch + shows("Complete"), batch + shows("Failed"), batch + shows("FailureTarget"),
        batch + "status: {succeeded: 1}", training + shows("Succeeded"), training + shows("Failed"),
        training + "status: {completionTime: 2030-01-01T00:00:00Z}",
        volcano + "status: {state: {phase: Completed}}",
        volcano + "status: {state: {phase: Aborted}}", group + "status: {phase: Completed}",
        group + job_in_group("j") + shows("Complete"),
        batch_job("name: j, deletionTimestamp: 2030-01-01T00:00:00Z", one_cpu),
        job_text("apiVersion: kueue.x-k8s.io/v1beta2\nkind: Workload", "name: j", "podSets: [{}]") +
            shows("Finished")}) {
    EXPECT_THAT(units_of(text), testing::MatchesRegex(" f:[0-9]+: .* has ended, .*")) << text;
    EXPECT_THAT(units_of(text, {.rerun = true}), testing::ContainsRegex("^[jg] in ")) << text;
  }
  for (const std::string& text : {batch + shows("Suspended"), training + shows("Running"),
                                  volcano + "status: {state: {phase: Running}}"}) {
    EXPECT_THAT(units_of(text), testing::StartsWith("j in default:")) << text;
  }
}

TEST(Job, IsChargedOnceInAListingWithItsWorkloadOrItsParts) {
  const std::string job = training_job("name: j", "tfReplicaSpecs: {PS: {" + one_cpu + "}}");
  const std::string owned = "ownerReferences: [{apiVersion: v, kind: TFJob, name: j, uid: u}]";
  EXPECT_THAT(units_of(job + batch_job("name: part, " + owned, one_cpu)),
              testing::StartsWith("j in default: ps=1, 1000; f:"));
  EXPECT_THAT(units_of(job + job_text("apiVersion: kueue.x-k8s.io/v1beta2\nkind: Workload",
                                      "name: w, " + owned, "queueName: q, podSets: [{}]")),
              testing::StartsWith("w in q: main=1; f:2: is left out"));
}

TEST(Job, WithSlipsIsRefusedNamingEach) {
  const std::string pod = "template: {spec: {containers: [{resource: {requests: {cpu: 4}}}]}}";
  const std::vector<std::pair<std::string, const char*>> cases = {
      {batch_job("name: j", "paralellism: 8, " + pod), "spec.paralellism"},
      {batch_job("name: j, label: {a: b}", pod), "metadata.label"},
      {volcano_job("tasks: [{replica: 8, " + pod + "}]"), "spec.tasks[0].replica"},
      {volcano_job("minAvaliable: 1, tasks: [{" + pod + "}]"), "spec.minAvaliable"},
      {training_job("name: j", "tfReplicaSpecs: {PS: {replica: 8, " + pod + "}}"),
       "spec.tfReplicaSpecs.PS.replica"},
      {training_job("name: j", "schedulingPolicy: {qeue: q}, tfReplicaSpecs: {PS: {" + pod + "}}"),
       "spec.schedulingPolicy.qeue"},
  };
  for (const auto& [text, slip] : cases) {
    const Result<File> file = read_text("f", text);
    ASSERT_FALSE(file) << text;
    EXPECT_THAT(file.error().message,
                testing::AllOf(HasSubstr(slip), HasSubstr("containers[0].resource")));
  }
  EXPECT_THAT(units_of(pod_group("minMembers: 4")), testing::StartsWith("f:5: spec.minMembers: "));
}

TEST(Job, LosesItsUnknownFieldsIfTheyAreNotRefused) {
  using enum codec::UnknownFields;
  const std::string text =
      volcano_job("colour: red, tasks: [{name: a, replicas: 1, template: {spec: {shade: 1}}}]");
  EXPECT_EQ(units_of(text, {.unknown_fields = Warn}),
            "j in default: a=1; f:5: spec.colour: unknown field"
            " f:5: spec.tasks[0].template.spec.shade: unknown field");
  const File file = read_text("f", text, {.unknown_fields = Ignore}).value();
  EXPECT_THAT(file.warnings, testing::IsEmpty());
  EXPECT_EQ(file.entries.at(0).object.spec_as<UnitSpec>().pod_sets[0].pod.json, R"({"spec":{}})");
}

TEST(TrainingJob, OfAnUnknownGroupMayHaveFieldsOfItsOwn) {
  EXPECT_EQ(units_of(job_text("apiVersion: example.com/v1\nkind: OurJob", "name: j",
                              "colour: red, replicaSpecs: {A: {" + one_cpu + "}}")),
            "j in default: a=1, 1000; f:5: spec.colour: unknown field");
}

TEST(Job, OfAKindInTheTableBecomesAUnit) {
  const std::string ray = "headGroupSpec: {" + one_cpu +
                          "}, workerGroupSpecs: [{groupName: w, replicas: 2, numOfHosts: 3, " +
                          one_cpu + "}]";
  const std::string job_set = "apiVersion: jobset.x-k8s.io/v1alpha2\nkind: JobSet";
  const std::vector<std::pair<std::string, const char*>> cases = {
      {job_text(job_set, "name: j",
                "replicatedJobs: [{name: a, replicas: 2, template: {spec: {parallelism: 3, " +
                    one_cpu + "}}}]"),
       "j in default: a=6, 6000;"},
      {job_text("apiVersion: ray.io/v1\nkind: RayCluster", "name: j", ray),
       "j in default: head=1 w=6, 7000;"},
      {job_text("apiVersion: ray.io/v1\nkind: RayJob", "name: j", "rayClusterSpec: {" + ray + "}"),
       "j in default: head=1 w=6 submitter=1, 7500, 209715200;"},
      {job_text(job_set, "name: j", "replicatedJobs: [{name: a}]"),
       "f:5: spec.replicatedJobs[0].template.spec.template: is required"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(units_of(text), expected) << text;
}

TEST(Pods, OfAGroupBecomeOneUnit) {
  const auto pod = [](const std::string& metadata, const std::string& cpu) {
    return job_text("apiVersion: v1\nkind: Pod", metadata,
                    "containers: [{resources: {requests: {cpu: " + cpu + "}}}]");
  };
  const std::string member =
      "generateName: p-, labels: {kueue.x-k8s.io/pod-group-name: g}, "
      "annotations: {kueue.x-k8s.io/pod-group-total-count: '3'}";
  EXPECT_EQ(units_of(pod("name: p", "1")), "p in default: main=1, 1000;");
  EXPECT_EQ(units_of(pod(member, "1") + pod(member, "4") + pod(member, "1")),
            "g in default: main=2 main-2=1, 6000;");
  EXPECT_THAT(units_of(pod(member, "1")), HasSubstr("is 3, but these files have 1 pods"));
}

TEST(KindTable, TakesAUsersRowAndNamesItsFaults) {
  const auto kinds = std::make_shared<KindTable>();
  const auto add = [&](const std::string& rest) {
    const std::string row = "[{group: example.com, version: v1, kind: Sim, resource: sims, ";
    const Result<> added = kinds->add(codec::parse_yaml(row + rest + "}]")->front().value);
    return added ? "" : to_string(added.error());
  };
  EXPECT_THAT(add("podSet: []"), HasSubstr("kinds[0].podSet: unknown field"));
  EXPECT_THAT(add("podSets: [{}]"), HasSubstr("must have one of object, list and map"));
  EXPECT_THAT(add("podSets: [{list: 'spec.a[*]'}]"), HasSubstr("names joined by dots"));
  EXPECT_EQ(kinds->find("example.com", "Sim"), nullptr);
  EXPECT_EQ(add("podSets: [{object: spec, count: [size]}]"), "");
  EXPECT_EQ(
      units_of(job_text("apiVersion: example.com/v1\nkind: Sim", "name: j", "size: 3, " + one_cpu),
               {.kinds = kinds}),
      "j in default: main=3, 3000;");
}

// Two tenants share a pool of four CPUs, and the first submits all of its jobs before the second.
TEST(TrainingJobs, OfEqualTenantsTakeTurns) {
  const std::string workers = "tfReplicaSpecs: {Worker: {" + one_cpu + "}}";
  Engine engine({});
  while (engine.next_deadline() == Instant()) engine.advance({});
  Transaction jobs{{test::upsert(test::settings({.fair_sharing = FairSharingSettings()})),
                    test::create(test::cohort("pool").cpu(4))}};
  for (const std::string tenant : {"a", "b"}) {
    ASSERT_TRUE(
        engine.apply(test::working_queue(test::cluster_queue(tenant).cpu(0).cohort("pool")), {}));
    const std::string policy = "schedulingPolicy: {queue: " + tenant + "}, ";
    for (const char* number : {"1", "2", "3"}) {
      const std::string text = training_job("name: " + tenant + number, policy + workers);
      jobs.operations.push_back(test::create(read_text("f", text)->entries[0].object.definition));
    }
  }
  const Outcome outcome = engine.apply(jobs, {}).value();
  std::string dequeued;
  for (const Change& change : outcome.changes) {
    if (change.cause != Cause::Admitted) continue;
    const Condition* queuing = find_true(conditions_of(*change.object), condition::queuing);
    ASSERT_TRUE(queuing != nullptr && queuing->reason == "JobDequeued");
    EXPECT_THAT(queuing->message.str(), HasSubstr("TFJob/default/" + change.key().name.str()));
    dequeued += change.key().name.str() + ' ';
  }
  EXPECT_EQ(dequeued, "a1 b1 a2 b2 ");
}

}  // namespace
}  // namespace sluice::manifests
