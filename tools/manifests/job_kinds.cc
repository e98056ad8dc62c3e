// What each job kind says about queueing.

#include <algorithm>
#include <array>
#include <initializer_list>

#include "storage/codec/json/pod_template.h"
#include "tools/manifests/job.h"

namespace sluice::manifests {
namespace {

using codec::Json;

Text first_text(std::initializer_list<Cursor> places) {
  for (const Cursor& place : places) {
    if (Text text = place.text(); !text.empty()) return text;
  }
  return {};
}

void set_class_if_none(Job& job, Kind kind, const Text& name) {
  if (!name.empty() && !job.priority && !job.priority_class) job.priority_class = {kind, name};
}

void set_minimum(Job& job, const Cursor& place) {
  if (const std::int32_t pods = place.count().value_or(0); pods > 0) job.minimum = {pods, place};
}

void warn_of_metadata(const Cursor& metadata) {
  for (const Cursor& map : {metadata["labels"], metadata["annotations"]}) {
    for (const Json::Member& member : map.json().members()) {
      if (lacks_equivalent(member.name)) map.entry(member.name).warn_if_set();
    }
  }
}

// A job or its pods name a pod group, and perhaps Volcano's queue, in their annotations.
void read_annotations(Job& job, const Cursor& metadata) {
  const Cursor annotations = metadata["annotations"];
  if (job.group.empty()) {
    job.group = first_text({annotations.entry("scheduling.k8s.io/group-name"),
                            annotations.entry("scheduling.volcano.sh/group-name")});
  }
  if (job.queue.empty()) job.queue = annotations.entry("scheduling.volcano.sh/queue-name").text();
  warn_of_metadata(metadata);
}

Replicas& add_replicas(Job& job, std::string_view name, std::int32_t count, const Cursor& pod) {
  std::string label(name);
  for (char& c : label) c = c == '_' ? '-' : static_cast<char>(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
  if (!pod) pod.refuse("is required");
  read_annotations(job, pod["metadata"]);
  job.replicas.push_back({.name = label, .count = count, .pod = pod.json(), .lines = pod.lines()});
  return job.replicas.back();
}

// They count for every job kind, after the kind's own settings.
void read_kueue_labels(Job& job, const Cursor& labels, bool pods_give_class) {
  const Text queue = labels.entry("kueue.x-k8s.io/queue-name").text();
  if (job.queue.empty()) job.queue = queue;
  job.execution_seconds_max = labels.entry("kueue.x-k8s.io/max-exec-time-seconds").count();
  set_class_if_none(job, Kind::WorkloadPriorityClass,
                    labels.entry("kueue.x-k8s.io/priority-class").text());
  for (const Replicas& replicas : job.replicas) {
    const Text name = replicas.pod["spec"]["priorityClassName"].quoted().text();
    if (pods_give_class || !queue.empty()) {
      set_class_if_none(job, Kind::PriorityClass, name);
    } else if (!name.empty() && !job.priority && !job.priority_class) {
      return Cursor(*job.source)["spec"].warn(
          "the priorityClassName of its pods does not order the unit; name a class for the job");
    }
  }
}

void warn_of_multi_kueue(const Cursor& managed_by) {
  if (managed_by.text() == "kueue.x-k8s.io/multikueue") managed_by.warn_if_set();
}

void read_batch_job(Job& job, const Cursor& root) {
  const Cursor spec = root["spec"];
  const std::int32_t parallelism = spec["parallelism"].count().value_or(1);
  add_replicas(job, "main",
               std::min(parallelism, spec["completions"].count().value_or(parallelism)),
               spec["template"]);
  const Cursor minimum =
      root["metadata"]["annotations"].entry("kueue.x-k8s.io/job-min-parallelism");
  if (minimum.count() == 0) minimum.refuse("must be 1 or more");
  set_minimum(job, minimum);
  warn_of_multi_kueue(spec["managedBy"]);
}

void read_volcano_job(Job& job, const Cursor& spec) {
  job.queue = spec["queue"].text();
  set_class_if_none(job, Kind::PriorityClass, spec["priorityClassName"].text());
  std::int64_t task_minimums = 0;
  for (const Cursor& task : spec["tasks"].items()) {
    const Text name = task["name"].text();
    Replicas& replicas = add_replicas(
        job, name.empty() ? "default" + std::to_string(job.replicas.size()) : name.str(),
        task["replicas"].count().value_or(0), task["template"]);
    replicas.minimum = task["minAvailable"].count();
    task_minimums += replicas.minimum.value_or(replicas.count);
    for (const auto* field : {"dependsOn", "topologyPolicy", "partitionPolicy"}) {
      task[field].warn_if_set();
    }
  }
  if (job.replicas.empty()) spec["tasks"].refuse("must have a task");
  job.minimum = {task_minimums, spec["tasks"]};
  set_minimum(job, spec["minAvailable"]);
  spec["networkTopology"].warn_if_set();
}

void read_training_job(Job& job, const Cursor& spec, const Cursor& types) {
  const Cursor policy =
      spec["schedulingPolicy"] ? spec["schedulingPolicy"] : spec["runPolicy"]["schedulingPolicy"];
  job.queuing_condition = true;
  job.queue = policy["queue"].text();
  job.fallback_queue = job.ns;
  job.priority = policy["priority"].integer();
  set_class_if_none(job, Kind::PriorityClass,
                    first_text({policy["priorityClassName"], policy["priorityClass"]}));
  set_minimum(job, policy["minAvailable"]);
  for (const Json::Member& member : types.json().members()) {
    const Cursor type = types[member.name];
    const Cursor spot_spec = type["spotReplicaSpec"];
    const std::int32_t spot = spot_spec["spotReplicaNumber"].count().value_or(0);
    const std::int32_t regular = std::max(0, type["replicas"].count().value_or(1) - spot);
    Replicas spot_replicas = add_replicas(job, member.name, regular, type["template"]);
    if (spot == 0) continue;
    spot_replicas.name = spot_replicas.name.str() + "-spot";
    spot_replicas.count = spot;
    spot_replicas.spot = true;
    job.replicas.push_back(std::move(spot_replicas));
    spot_spec["priorityClassName"].warn_if_set();
  }
  if (job.replicas.empty()) types.refuse("must have a replica type");
  for (const Cursor& setting :
       {policy["minResources"], policy["scheduleTimeoutSeconds"], spec["elasticPolicy"]}) {
    setting.warn_if_set();
  }
  warn_of_multi_kueue(spec["runPolicy"]["managedBy"]);
}

// Volcano repeats resources under the names that a ResourceQuota uses.
bool is_quota_name(std::string_view name) {
  return name == "pods" || name.starts_with("count/") || name.starts_with("requests.") ||
         name.starts_with("limits.");
}

// A group has no templates. Its minimum of resources is spread over its minimum of pods, and one
// pod takes what does not divide.
void read_pod_group(Job& job, const Cursor& root) {
  const Cursor spec = root["spec"];
  job.is_pod_group = true;
  job.queue = spec["queue"].text();
  set_class_if_none(job, Kind::PriorityClass, spec["priorityClassName"].text());
  set_minimum(job, spec["minMember"]);
  for (const Cursor& owner : root["metadata"]["ownerReferences"].items()) {
    job.group = owner["name"].text();
  }
  const auto pods = static_cast<std::int32_t>(job.minimum ? job.minimum->pods : 1);
  const Cursor resources = spec["minResources"];
  Decimals each;
  Decimals last;
  for (const Json::Member& member : resources.json().members()) {
    if (is_quota_name(member.name)) continue;
    const std::optional<Decimal> total = parse_decimal(member.value.text());
    if (!total || total->nanos < 0) {
      return resources.entry(member.name).refuse("must be a quantity of 0 or more");
    }
    const Amount amount = to_amount(member.name, *total);
    add_to(each, member.name, to_decimal(member.name, amount / pods));
    add_to(last, member.name, to_decimal(member.name, amount / pods + amount % pods));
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
  for (const auto* field : {"networkTopology", "scheduleTimeoutSeconds", "subGroupPolicy"}) {
    spec[field].warn_if_set();
  }
}

const Json::Member* replica_specs_in(const Json& spec) {
  const auto* found = std::ranges::find_if(spec.members(), [](const Json::Member& member) {
    return member.name.view().ends_with("ReplicaSpecs") || member.name == "replicaSpecs";
  });
  return found == spec.members().end() ? nullptr : found;
}

}  // namespace

bool lacks_equivalent(std::string_view key) {
  constexpr std::array<std::string_view, 9> prefixes = {"kueue.x-k8s.io/podset-",
                                                        "kueue.x-k8s.io/elastic-job",
                                                        "kueue.x-k8s.io/prebuilt-workload-name",
                                                        "kueue.x-k8s.io/workload-",
                                                        "volcano.sh/preemptable",
                                                        "volcano.sh/revocable-zone",
                                                        "volcano.sh/jdb-",
                                                        "volcano.sh/cooldown-time",
                                                        "sla-waiting-time"};
  return std::ranges::any_of(prefixes, [&](auto prefix) { return key.starts_with(prefix); });
}

std::optional<Job> read_job(Source& source, const Options& options) {
  const Text& kind = source.document["kind"].text();
  const std::string_view version = source.document["apiVersion"].text();
  const bool is_batch = kind == "Job" && version == "batch/v1";
  const bool is_volcano = kind == "Job" && version.starts_with("batch.volcano.sh/");
  const bool is_group = kind == "PodGroup" && version.starts_with("scheduling.");
  const Json::Member* types = kind.empty() ? nullptr : replica_specs_in(source.document["spec"]);
  if (!is_batch && !is_volcano && !is_group && types == nullptr) return std::nullopt;

  const Cursor root(source);
  const Cursor metadata = root["metadata"];
  Job job{.source = &source, .ns = metadata["namespace"].text(), .name = metadata["name"].text()};
  if (job.ns.empty()) job.ns = options.ns;
  if (is_batch) {
    read_batch_job(job, root);
  } else if (is_volcano) {
    read_volcano_job(job, root["spec"]);
  } else if (is_group) {
    read_pod_group(job, root);
  } else {
    read_training_job(job, root["spec"], root["spec"][types->name]);
  }
  read_annotations(job, metadata);
  read_kueue_labels(job, metadata["labels"], is_batch);
  return job;
}

}  // namespace sluice::manifests
