// What each job kind says about queueing.

#include "tools/manifests/job_kinds.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "engine/model/syntax.h"
#include "storage/codec/json/pod_template.h"

namespace sluice::manifests {
namespace {

using codec::Json;

void set_class(Job& job, const Cursor& place) {
  const Text name = place.text();
  if (!name.empty()) job.by_fields.complete_from({.priority_class = {{Kind::PriorityClass, name}}});
}

void set_minimum(Job& job, const Cursor& place) {
  if (const std::int32_t pods = place.count().value_or(0); pods > 0) job.minimum = {pods, place};
}

void set_ending(Job& job, const Cursor& phase, std::string_view final_phases) {
  if (is_among_words(phase.text(), final_phases)) job.ending = "the phase " + phase.text().str();
}

void set_ending_by_conditions(Job& job, const Cursor& status, std::string_view final_types) {
  job.ending = true_condition_among(status.json(), final_types);
  if (job.ending.empty() && status["completionTime"]) job.ending = "a completionTime";
}

// A job or its pods name a pod group, and perhaps Volcano's queue, in their metadata.
void read_group_name(Job& job, const Cursor& metadata) {
  const Cursor annotations = metadata["annotations"];
  const Cursor labels = metadata["labels"];
  for (const Cursor& place : {annotations.entry("scheduling.k8s.io/group-name"),
                              annotations.entry("scheduling.volcano.sh/group-name"),
                              labels.entry("scheduling.x-k8s.io/pod-group"),
                              labels.entry("pod-group.scheduling.sigs.k8s.io")}) {
    const Text name = place.text();
    if (job.group.empty()) {
      job.group = name;
    } else if (!name.empty() && name != job.group) {
      place.refuse(
          fmt::format("a job can be in one PodGroup, and this one is in {} too", quote(job.group)));
    }
  }
  job.by_fields.complete_from(
      {.queue = annotations.entry("scheduling.volcano.sh/queue-name").text()});
}

// The settings that a Job has in its spec, and a training job in its run policy.
void warn_of_run_policy(const Cursor& policy, const Cursor& root) {
  if (policy["managedBy"].text() == "kueue.x-k8s.io/multikueue") policy["managedBy"].warn_if_set();
  if (policy["activeDeadlineSeconds"]) {
    policy["activeDeadlineSeconds"].warn(
        "is left to whatever runs the job; the label kueue.x-k8s.io/max-exec-time-seconds limits "
        "the unit's time");
  }
  // Under Kueue every waiting job is suspended.
  if (policy["suspend"].is_true() && !root["metadata"]["labels"].entry(queue_label)) {
    policy["suspend"].warn("does not hold the unit back; `sluice suspend` does");
  }
}

// ---- Any kind, by its row of the KindTable

constexpr StructType row_job_types[] = {{"Root", "apiVersion kind metadata:ObjectMeta spec"}};

Cursor cursor_at(Cursor place, std::string_view path) {
  while (!path.empty()) {
    const std::string_view name = take_until(path, '.');
    const bool is_item = place.json().is_array();
    place = is_item ? place.items().at(static_cast<std::size_t>(parse_integer(name).value_or(0)))
                    : place[name];
  }
  return place;
}

// Adds the job's replicas in the order of its file, and returns the place of each.
std::vector<Cursor> read_pod_sets_by_row(Job& job, const Cursor& root, const KindRow& row) {
  Result<std::vector<JobPodSet>> sets = pod_sets_of(row, root.json());
  if (!sets) {
    if (!job.source->fault) job.source->fault = sets.error();
    return {};
  }
  if (row.pod_sets.size() == 1 && row.pod_sets.front().form == PodSetRule::Form::Map) {
    std::ranges::sort(*sets, {}, [&](const JobPodSet& set) {
      const auto& all = value_at(root.json(), row.pod_sets.front().path).members();
      const std::string name = set.item.substr(set.item.rfind('.') + 1);
      return std::ranges::find(all, Text(name), &Json::Member::name) - all.begin();
    });
  }
  std::vector<Cursor> places;
  for (const JobPodSet& set : *sets) {
    const bool has_template = !set.is_implied && !set.path.empty();
    const Cursor pod = has_template ? cursor_at(root, set.path) : root;
    if (has_template) {
      read_group_name(job, pod["metadata"]);
      warn_of_pod(pod);
    }
    job.replicas.push_back(
        {.name = set.name, .count = set.count, .pod = set.pod_template, .lines = pod.lines()});
    places.push_back(cursor_at(root, set.item));
  }
  return places;
}

void read_class_by_row(Job& job, const Cursor& root) {
  for (const Text& path : job.row->priority_class) {
    const Text& name = value_at(root.json(), path).text();
    if (name.empty()) continue;
    job.by_fields.complete_from({.priority_class = {{Kind::PriorityClass, name}}});
  }
}

void read_by_row(Job& job, const Cursor& root) {
  const KindRow& row = *job.row;
  read_pod_sets_by_row(job, root, row);
  if (row.is_pod()) warn_of_pod_spec(root["spec"]);
  read_group_name(job, root["metadata"]);
  read_class_by_row(job, root);
  if (row.succeeded.holds(root.json()) || row.failed.holds(root.json())) job.ending = "its status";
}

// ---- Kubernetes' Job

void read_batch_job(Job& job, const Cursor& root) {
  if (root["apiVersion"].text() != "batch/v1") root["apiVersion"].refuse("must be batch/v1");
  const Cursor spec = root["spec"];
  const std::int32_t parallelism = spec["parallelism"].count().value_or(1);
  const std::optional<std::int32_t> completions = spec["completions"].count();
  read_pod_sets_by_row(job, root, *job.row);
  read_group_name(job, root["metadata"]);
  const Cursor minimum = root["metadata"]["annotations"].entry(min_parallelism_annotation);
  if (minimum.count() == 0) minimum.refuse("must be 1 or more");
  set_minimum(job, minimum);
  warn_of_run_policy(spec, root);

  const Cursor status = root["status"];
  set_ending_by_conditions(job, status, "Complete Failed SuccessCriteriaMet FailureTarget");
  const std::int32_t succeeded = status["succeeded"].count().value_or(0);
  if (job.ending.empty() && succeeded > 0 && succeeded >= completions.value_or(parallelism)) {
    job.ending = "all of its completions";
  }
}

// ---- Volcano's Job

constexpr StructType volcano_job_types[] = {
    {"Root", "apiVersion kind metadata:ObjectMeta spec:Spec"},
    {"Spec",
     "schedulerName minAvailable volumes:[]JobVolume tasks:[]Task policies:[]Policy plugins "
     "runningEstimate queue maxRetry ttlSecondsAfterFinished priorityClassName minSuccess "
     "networkTopology"},
    {"Task",
     "name replicas minAvailable template:PodTemplateSpec policies:[]Policy topologyPolicy "
     "maxRetry dependsOn partitionPolicy"},
    {"Policy", "action event events exitCode timeout"},
    {"JobVolume", "mountPath volumeClaimName volumeClaim"},
};

void read_volcano_job(Job& job, const Cursor& root) {
  const Cursor spec = root["spec"];
  job.by_fields.queue = spec["queue"].text();
  read_class_by_row(job, root);
  std::int64_t task_minimums = 0;
  std::size_t index = 0;
  for (const Cursor& task : read_pod_sets_by_row(job, root, *job.row)) {
    Replicas& replicas = job.replicas[index++];
    replicas.minimum = task["minAvailable"].count().value_or(replicas.count);
    task_minimums += *replicas.minimum;
    for (const auto* field : {"dependsOn", "topologyPolicy", "partitionPolicy"}) {
      task[field].warn_if_set();
    }
  }
  read_group_name(job, root["metadata"]);
  job.minimum = {task_minimums, spec["tasks"]};
  set_minimum(job, spec["minAvailable"]);
  job.expected_duration = spec["runningEstimate"].text();
  if (!job.expected_duration.empty() && !parse_duration(job.expected_duration)) {
    spec["runningEstimate"].refuse("must be a duration such as 30s or 1h30m");
  }
  spec["networkTopology"].warn_if_set();
  set_ending(job, root["status"]["state"]["phase"],
             "Completing Completed Failed Terminating Terminated Aborting Aborted");
}

// ---- The training jobs of Kubeflow and KubeDL

// The fields of all their kinds and versions together. Some have the run policy in the spec.
constexpr StructType training_job_types[] = {
    {"Root", "apiVersion kind metadata:ObjectMeta spec:Spec"},
    {"Spec",
     "*ReplicaSpecs:map[string]Replica replicaSpecs:map[string]Replica runPolicy:RunPolicy "
     "cleanPodPolicy ttlSecondsAfterFinished activeDeadlineSeconds backoffLimit "
     "schedulingPolicy:SchedulingPolicy cronPolicy successPolicy enableDynamicWorker enableElastic "
     "elasticPolicy:ElasticPolicy nprocPerNode slotsPerWorker mainContainer runLauncherAsWorker "
     "sshAuthMountPath launcherCreationPolicy mpiImplementation mpiDistribution launcherOnMaster "
     "gpus gpusPerNode processingUnits processingUnitsPerNode processingResourceType jobMode "
     "modelVersion cacheBackend workerMemoryTuningPolicy webHost minFinishWorkNum "
     "minFinishWorkRate"},
    {"RunPolicy",
     "cleanPodPolicy ttlSecondsAfterFinished activeDeadlineSeconds backoffLimit "
     "schedulingPolicy:SchedulingPolicy cronPolicy suspend managedBy"},
    {"SchedulingPolicy",
     "minAvailable queue minResources priority priorityClass priorityClassName "
     "scheduleTimeoutSeconds"},
    {"ElasticPolicy",
     "minReplicas maxReplicas rdzvBackend rdzvPort rdzvHost rdzvId rdzvConf rdzvEndpoint "
     "standalone nProcPerNode maxRestarts metrics"},
    {"Replica", "replicas template:PodTemplateSpec restartPolicy spotReplicaSpec:Spot"},
    {"Spot", "spotReplicaNumber priorityClassName labels"},
};

bool holds_replica_specs(const Json::Member& member) {
  return member.name.view().ends_with("ReplicaSpecs") || member.name == "replicaSpecs";
}

// A kind or a version that the table lacks is read like those that it has.
KindRow row_of_training_job(const Job& job, const Cursor& spec) {
  KindRow row = job.row != nullptr ? *job.row : KindRow();
  for (const Json::Member& member : spec.json().members()) {
    const Text path = "spec." + member.name.str();
    if (holds_replica_specs(member) &&
        std::ranges::count(row.pod_sets, path, &PodSetRule::path) == 0) {
      row.pod_sets.push_back(replica_types_at(path));
    }
  }
  return row;
}

void read_replica_types(Job& job, const Cursor& root) {
  const std::vector<Cursor> types =
      read_pod_sets_by_row(job, root, row_of_training_job(job, root["spec"]));
  const std::vector<Replicas> whole = std::exchange(job.replicas, {});
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Cursor spot_spec = types[i]["spotReplicaSpec"];
    const std::int32_t spot = spot_spec["spotReplicaNumber"].count().value_or(0);
    Replicas& regular = job.replicas.emplace_back(whole[i]);
    regular.count = std::max(0, regular.count - spot);
    regular.needed = regular.count;
    regular.leads = is_among_words(regular.name, "chief master launcher scheduler");
    if (spot == 0) continue;
    Replicas spot_replicas = regular;
    spot_replicas.name = regular.name.str() + "-spot";
    spot_replicas.count = spot;
    spot_replicas.spot = true;
    job.replicas.push_back(std::move(spot_replicas));
    spot_spec["priorityClassName"].warn_if_set();
  }
}

// Only workers can be left out, and only of a job that says so: any other waits for all its ranks.
void read_elasticity(Job& job, const Cursor& root) {
  const auto workers = std::ranges::find(job.replicas, Text("worker"), &Replicas::name);
  const Cursor spec = root["spec"];
  const Cursor least = spec["elasticPolicy"]["minReplicas"];
  const Cursor most = spec["elasticPolicy"]["maxReplicas"];
  if (workers == job.replicas.end()) return spec["elasticPolicy"].warn_if_set();
  if (most.count() > workers->count) most.warn("is ignored, since a unit does not grow");
  if (const std::optional<std::int32_t> count = least.count()) {
    if (*count > workers->count) least.warn("is more than the workers that the unit has");
    workers->needed = std::min(*count, workers->count);
    std::int64_t pods = 0;
    for (const Replicas& replicas : job.replicas) pods += replicas.spot ? 0 : *replicas.needed;
    if (!job.minimum || job.minimum->pods < pods) job.minimum = {pods, least};
  } else if (spec["enableDynamicWorker"].is_true() || spec["enableElastic"].is_true() ||
             root["metadata"]["annotations"].entry("kubedl.io/enable-elastic-training").is_true()) {
    workers->needed.reset();
  }
}

void read_training_job(Job& job, const Cursor& root) {
  const Cursor spec = root["spec"];
  job.queuing_condition = true;
  job.fallback_queue = job.ns;
  for (const Cursor& run_policy : {spec, spec["runPolicy"]}) {
    const Cursor policy = run_policy["schedulingPolicy"];
    job.by_fields.complete_from({policy["queue"].text(), policy["priority"].integer()});
    set_class(job, policy["priorityClassName"]);
    set_class(job, policy["priorityClass"]);
    if (!job.minimum) set_minimum(job, policy["minAvailable"]);
    policy["minResources"].warn_if_set();
    policy["scheduleTimeoutSeconds"].warn_if_set();
    run_policy["cronPolicy"].warn_if_set();
    warn_of_run_policy(run_policy, root);
  }
  read_replica_types(job, root);
  read_group_name(job, root["metadata"]);
  read_elasticity(job, root);
  for (const auto* field : {"gpus", "gpusPerNode", "processingUnits", "processingUnitsPerNode"}) {
    if (spec[field]) spec[field].warn("is ignored; the pod templates count");
  }
  set_ending_by_conditions(job, root["status"], "Succeeded Failed");
}

// ---- The PodGroups of Volcano, kube-batch and the coscheduling plugin

constexpr StructType volcano_group_types[] = {
    {"Root", "apiVersion kind metadata:ObjectMeta spec:Spec"},
    {"Spec",
     "minMember minTaskMember queue priorityClassName minResources networkTopology subGroupPolicy"},
};
constexpr StructType coscheduling_group_types[] = {
    {"Root", "apiVersion kind metadata:ObjectMeta spec:Spec"},
    {"Spec", "minMember minResources scheduleTimeoutSeconds"},
};

// Volcano repeats resources under the names that a ResourceQuota uses.
bool is_quota_name(std::string_view name) {
  return name == "pods" || name.starts_with("count/") || name.starts_with("requests.") ||
         name.starts_with("limits.");
}

// A group has no templates. Its minimum of resources is spread over its minimum of pods, and one
// pod takes what does not divide.
void spread_resources(Job& job, const Cursor& resources) {
  const auto pods = static_cast<std::int32_t>(job.minimum ? job.minimum->pods : 1);
  Decimals each;
  Decimals last;
  for (const Json::Member& member : resources.json().members()) {
    std::string_view name = member.name;
    const bool is_only_request = take_prefix(name, "requests.") && !resources.entry(name);
    if (is_quota_name(member.name) && !is_only_request) continue;
    const std::optional<Decimal> total = parse_decimal(member.value.text());
    if (!total || total->nanos < 0) {
      return resources.entry(member.name).refuse("must be a quantity of 0 or more");
    }
    const Amount amount = to_amount(name, *total);
    add_to(each, name, to_decimal(name, amount / pods));
    add_to(last, name, to_decimal(name, amount / pods + amount % pods));
  }
  const auto add = [&](const char* name, std::int32_t count, const Decimals& requests) {
    job.replicas.push_back({.name = name,
                            .count = count,
                            .pod = codec::template_for(requests),
                            .lines = codec::SourceLines(Box(
                                codec::SourceLines::Node{.line = resources.lines().line_of()}))});
  };
  add("main", each == last ? pods : pods - 1, each);
  if (each != last) add("rest", 1, last);
}

void read_pod_group(Job& job, const Cursor& root) {
  const Cursor spec = root["spec"];
  job.is_pod_group = true;
  job.by_fields.queue = spec["queue"].text();
  set_class(job, spec["priorityClassName"]);
  set_minimum(job, spec["minMember"]);
  if (spec["minResources"] && !spec["minResources"].json().is_object()) {
    spec["minResources"].refuse("must be a map from resources to quantities");
  }
  spread_resources(job, spec["minResources"]);
  for (const auto* field : {"networkTopology", "scheduleTimeoutSeconds", "subGroupPolicy"}) {
    spec[field].warn_if_set();
  }
  set_ending(job, root["status"]["phase"], "Completed Finished Failed");
}

// ---- The table. The first row that matches counts.

constexpr JobKind all_job_kinds[] = {
    {"batch", "Job", "Job", {}, read_batch_job, /*pods_give_class=*/true},
    {"batch.volcano.sh", "Job", "Root", volcano_job_types, read_volcano_job},
    {volcano_groups, "PodGroup", "Root", volcano_group_types, read_pod_group},
    {"scheduling.x-k8s.io scheduling.sigs.k8s.io", "PodGroup", "Root", coscheduling_group_types,
     read_pod_group},
    {"kubeflow.org training.kubedl.io", "", "Root", training_job_types, read_training_job},
};
constexpr JobKind job_kind_by_row{"*",
                                  "",
                                  "Root",
                                  row_job_types,
                                  read_by_row,
                                  /*pods_give_class=*/true};
constexpr JobKind job_kind_by_shape{"", "", "Root", training_job_types, read_training_job};

}  // namespace

const JobKind* job_kind_of(Source& source, const KindRow* table_row) {
  const Json& document = source.document;
  const Text& kind = document["kind"].text();
  if (kind.empty()) return nullptr;
  const bool is_training = std::ranges::any_of(document["spec"].members(), holds_replica_specs);
  for (const JobKind& row : all_job_kinds) {
    if (is_among_words(api_group_of(document), row.groups) &&
        (row.kind.empty() ? is_training : kind == row.kind)) {
      return &row;
    }
  }
  if (table_row != nullptr) return &job_kind_by_row;
  if (is_training) return &job_kind_by_shape;
  if (kind == "PodGroup") {
    Cursor(source)["apiVersion"].refuse(
        fmt::format("sluice reads the PodGroups of Volcano, kube-batch and the coscheduling "
                    "plugin, and not those of {}",
                    quote(document["apiVersion"].text())));
  }
  return nullptr;
}

}  // namespace sluice::manifests
