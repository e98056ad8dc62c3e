#include <gmock/gmock.h>

#include <sstream>

#include "engine/engine.h"
#include "engine/model/requests.h"
#include "tests/support/builders.h"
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
  for (const Entry& entry : file->entries) {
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
  const std::string group = "minMember: 2, minTaskMember: {main: 3}";
  EXPECT_THAT(units_of(job_in_group("j") + pod_group(group)), HasSubstr("main=4/3"));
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
      {batch_job("name: j", "suspend: true, " + one_cpu), "j in default: main=1, 1000;"},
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
      {training_job(
           "name: j, labels: {kueue.x-k8s.io/queue-name: q}",
           "runPolicy: {schedulingPolicy: {priorityClass: p, minAvailable: 2}}, " + workers),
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
      {volcano_job("minAvailable: 2, tasks: [{name: a, " + task + "}, {name: b, " + task + "}]"),
       "f:5: spec.minAvailable: only one pod set can shrink, so the unit needs 4 pods, not 2"},
      {volcano_job("networkTopology: {}, tasks: [{" + task + "}]"),
       "; f:5: spec.networkTopology: has no equivalent in sluice and is ignored"},
      {batch_job("name: j, annotations: {kueue.x-k8s.io/elastic-job: 'true'}", one_cpu),
       "; f:4: metadata.annotations[kueue.x-k8s.io/elastic-job]: has no equivalent"},
      {volcano_job("tasks: [{name: t, replicas: 1, template: {spec: {priorityClassName: high, "
                   "containers: [{name: c}]}}}]"),
       "spec: the priorityClassName of its pods does not order the unit"},
      {job_in_group("j"), "; f:2: the PodGroup \"g\" is not among these files"},
      {job_in_group("j") + pod_group("minMember: 5"), "is more than the 4 pods that the unit has"},
      {batch_job("name: j", "parallelism: many, " + one_cpu),
       "f:5: spec.parallelism: must be a whole"},
      {batch_job("name: j", ""), "f:5: spec.template: is required"},
      {volcano_job("tasks: []") + pod_group("minResources: {cpu: x}"),
       "spec.tasks: must have a task"},
      {batch_job("name: j", "template: {spec: {\n overhead: {cpu: -1}}}"),
       "f:6: spec.podSets[0].template.spec.overhead[cpu]: must be 0 or more"},
      {batch_job("name: j", one_cpu) + volcano_job("tasks: [{" + task + "}]"),
       "f:9: metadata.name: the job at f:2 also becomes a unit of this name"},
  };
  for (const auto& [text, expected] : cases) EXPECT_THAT(units_of(text), HasSubstr(expected));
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
