// What all job kinds share.

#include "tools/manifests/job.h"

#include <algorithm>
#include <array>
#include <functional>

#include "engine/model/syntax.h"
#include "tools/manifests/job_kinds.h"

namespace sluice::manifests {
namespace {

using codec::Json;

constexpr std::string_view kueue_prefix = "kueue.x-k8s.io/";

// Kueue's keys that are honoured on a job, or that only record what Kueue has done.
constexpr std::string_view kueue_labels =
    "queue-name priority-class max-exec-time-seconds job-uid local-queue-name cluster-queue-name "
    "podset managed pod-group-name";
constexpr std::string_view kueue_annotations =
    "queue-name job-min-parallelism job-completions-equal-parallelism admission-gated-by workload "
    "pod-group-name pod-group-total-count pod-group-fast-admission pod-group-serving "
    "retriable-in-group role-hash";

// A key that is misspelt, or a label among the annotations, would silently do nothing.
void warn_of_kueue_keys(const Cursor& map, std::string_view known) {
  for (const Json::Member& member : map.json().members()) {
    std::string_view name = member.name;
    if (take_prefix(name, kueue_prefix) && !is_among_words(name, known) &&
        !lacks_equivalent(member.name)) {
      map.entry(member.name).warn("means nothing to sluice in this place, and is ignored");
    }
  }
}

void read_kueue_labels(Job& job, const Cursor& metadata) {
  const Cursor labels = metadata["labels"];
  job.by_labels.queue = labels.entry(queue_label).text();
  job.by_labels.complete_from({.queue = metadata["annotations"].entry(queue_label).text()});
  const Cursor seconds = labels.entry("kueue.x-k8s.io/max-exec-time-seconds");
  job.by_labels.execution_seconds_max = seconds.count();
  if (const Text name = labels.entry("kueue.x-k8s.io/priority-class").text(); !name.empty()) {
    job.by_labels.priority_class = {Kind::WorkloadPriorityClass, name};
  }
  warn_of_kueue_keys(labels, kueue_labels);
  warn_of_kueue_keys(metadata["annotations"], kueue_annotations);
  const Cursor minimum = metadata["annotations"].entry(min_parallelism_annotation);
  if (minimum && (!job.minimum || &job.minimum->given_at.json() != &minimum.json())) {
    minimum.warn("counts only for a Job of batch/v1, and is ignored");
  }
}

void read_class_of_pods(Job& job, bool counts) {
  Queueing asked = job.by_labels;
  asked.complete_from(job.by_fields);
  if (asked.priority || asked.priority_class) return;
  std::vector<Replicas> in_order = job.replicas;
  std::stable_partition(in_order.begin(), in_order.end(), std::mem_fn(&Replicas::leads));
  for (const Replicas& replicas : in_order) {
    const Text name = replicas.pod["spec"]["priorityClassName"].text();
    if (name.empty()) continue;
    if (counts) {
      job.by_fields.priority_class = {Kind::PriorityClass, name};
    } else {
      Cursor(*job.source)["spec"].warn(
          "the priorityClassName of its pods does not order the unit; name a class for the job");
    }
    return;
  }
}

// A CronJob only starts its Jobs, so they are not parts of it.
Text owning_job(const Cursor& metadata) {
  for (const Cursor& owner : metadata["ownerReferences"].items()) {
    const Text kind = owner["kind"].text();
    if (kind.empty() || KindTable::built_in().find(owner.json()) != nullptr ||
        (kind.view().ends_with("Job") && kind != "CronJob")) {
      return owner["name"].text();
    }
  }
  return {};
}

}  // namespace

void Queueing::complete_from(const Queueing& next) {
  if (queue.empty()) queue = next.queue;
  if (!execution_seconds_max) execution_seconds_max = next.execution_seconds_max;
  if (priority || priority_class) return;
  priority = next.priority;
  priority_class = next.priority_class;
}

std::int64_t Job::pods() const {
  std::int64_t total = 0;
  for (const Replicas& some : replicas) total += some.count;
  return total;
}

bool Job::is_of_same_kind(const Job& other) const {
  const Json& theirs = other.source->document;
  return source->document["kind"] == theirs["kind"] &&
         api_group_of(source->document) == api_group_of(theirs);
}

bool lacks_equivalent(std::string_view key) {
  constexpr std::array prefixes = {"kueue.x-k8s.io/podset-",
                                   "kueue.x-k8s.io/elastic-job",
                                   "kueue.x-k8s.io/prebuilt-workload-name",
                                   "kueue.x-k8s.io/priority-boost",
                                   "kueue.x-k8s.io/workload-",
                                   "scheduling.volcano.sh/group-min-member",
                                   "volcano.sh/preemptable",
                                   "volcano.sh/revocable-zone",
                                   "volcano.sh/jdb-",
                                   "volcano.sh/cooldown-time",
                                   "volcano.sh/task-priority",
                                   "volcano.sh/task-topology-",
                                   "volcano.sh/network-topology-",
                                   "sla-waiting-time",
                                   "pod-group.scheduling.sigs.k8s.io/",
                                   "kubedl.io/tenancy",
                                   "yunikorn.apache.org/",
                                   "kai.scheduler/"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return key.starts_with(prefix); });
}

void warn_of_metadata(const Cursor& metadata) {
  for (const Cursor& map : {metadata["labels"], metadata["annotations"]}) {
    for (const Json::Member& member : map.json().members()) {
      if (lacks_equivalent(member.name)) map.entry(member.name).warn_if_set();
    }
  }
}

void warn_of_pod(const Cursor& pod_template) {
  const Cursor metadata = pod_template["metadata"];
  warn_of_metadata(metadata);
  for (const auto* name : {"queue-name", "priority-class", "max-exec-time-seconds"}) {
    const Cursor label = metadata["labels"].entry(std::string(kueue_prefix) + name);
    if (label) label.warn("counts on a job and not on its pods, and is ignored");
  }
  warn_of_pod_spec(pod_template["spec"]);
}

void warn_of_pod_spec(const Cursor& spec) {
  if (spec["runtimeClassName"] && !spec["overhead"]) {
    spec["runtimeClassName"].warn(
        "its overhead, if it has any, is charged only if the pod states it");
  }
  spec["workloadRef"].warn_if_set();
  spec["schedulingGroup"].warn_if_set();
}

std::optional<Job> read_job(Source& source, const Options& options) {
  const KindRow* row =
      (options.kinds ? *options.kinds : KindTable::built_in()).find(source.document);
  const JobKind* kind = job_kind_of(source, row);
  if (kind == nullptr) return std::nullopt;
  check_document(source, kind->type, kind->types, !kind->groups.empty(), options.unknown_fields);

  const Cursor root(source);
  const Cursor metadata = root["metadata"];
  Job job{.source = &source,
          .row = row,
          .ns = metadata["namespace"].text(),
          .name = metadata["name"].text(),
          .owner = owning_job(metadata)};
  if (job.ns.empty()) job.ns = options.ns;
  kind->read(job, root);
  warn_of_metadata(metadata);
  read_kueue_labels(job, metadata);
  read_class_of_pods(job, kind->pods_give_class || !job.by_labels.queue.empty());
  if (job.ending.empty() && metadata["deletionTimestamp"]) job.ending = "a deletionTimestamp";
  if (options.rerun) job.ending = {};
  return job;
}

}  // namespace sluice::manifests
