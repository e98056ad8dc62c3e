#include "tools/manifests/job_units.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "engine/model/annotations.h"
#include "engine/model/syntax.h"
#include "tools/manifests/plain_pods.h"
#include "tools/manifests/pod_groups.h"

namespace sluice::manifests {
namespace {

using codec::Json;
using Node = codec::SourceLines::Node;

// How many pods each of the job's replicas may go without. Those with the most to spare give first,
// until the gang is at its minimum.
std::vector<std::int32_t> spread_minimum(const Job& job) {
  std::vector<std::int32_t> spared(job.replicas.size());
  if (!job.minimum) return spared;
  std::int64_t total = 0;
  std::int64_t parts = 0;
  for (const Replicas& replicas : job.replicas) {
    total += replicas.spot ? 0 : replicas.count;
    parts += replicas.minimum.value_or(0);
  }
  // As in Volcano, a gang that is smaller than its parts together may be made of any pods.
  const bool parts_count = job.minimum->pods >= parts;
  const auto slack = [&](const Replicas& replicas) {
    const std::int32_t least =
        std::max({1, replicas.needed.value_or(0), parts_count ? replicas.minimum.value_or(0) : 0});
    return replicas.spot ? 0 : std::max(0, replicas.count - least);
  };
  std::vector<std::size_t> order(spared.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return slack(job.replicas[a]) > slack(job.replicas[b]);
  });
  std::int64_t pods = total;
  for (const std::size_t at : order) {
    spared[at] = static_cast<std::int32_t>(
        std::clamp<std::int64_t>(pods - job.minimum->pods, 0, slack(job.replicas[at])));
    pods -= spared[at];
  }
  if (pods > job.minimum->pods) {
    const bool has_needs = std::ranges::any_of(
        job.replicas, [](const Replicas& replicas) { return replicas.needed.has_value(); });
    job.minimum->given_at.warn(
        fmt::format("{}, so the unit needs {} pods, not {}",
                    has_needs ? "the job does not say that it can run with so few pods"
                              : "each pod set keeps one pod",
                    pods, job.minimum->pods));
  } else if (job.minimum->pods > job.pods()) {
    job.minimum->given_at.warn(fmt::format("is more than the {} pods that the unit has", total));
  }
  return spared;
}

Json unit_metadata(const Job& job) {
  const Json& document = job.source->document;
  Json metadata = Json::object({{"name", Json::string(job.name)},
                                {"namespace", Json::string(job.ns)},
                                {"generateName", document["metadata"]["generateName"]}});
  for (const auto* field : {"labels", "annotations"}) {
    Json& map = metadata.edit(field) = document["metadata"][field];
    map.edit_members().erase_if(
        [](const Json::Member& member) { return lacks_equivalent(member.name); });
  }
  // With this label and no owner, a unit is finished at once as an orphan.
  metadata.edit("labels").take(job_uid_label);
  Json& annotations = metadata.edit("annotations");
  annotations.set(annotation::job_kind, document["kind"]);
  if (const std::string_view group = api_group_of(document); !group.empty()) {
    annotations.set(annotation::job_api_group, Json::string(group));
  }
  if (!job.expected_duration.empty() && annotations[annotation::expected_duration].is_null()) {
    annotations.set(annotation::expected_duration, Json::string(job.expected_duration));
  }
  return metadata;
}

Json unit_spec(const Job& job) {
  Queueing asked = job.by_labels;
  asked.complete_from(job.by_fields);
  asked.complete_from({.queue = job.fallback_queue});
  Json spec = Json::object({{"queueName", Json::string(asked.queue)},
                            {"queuingCondition", Json::boolean(job.queuing_condition)}});
  if (asked.priority) spec.set("priority", Json::integer(*asked.priority));
  if (asked.priority_class) {
    spec.edit("priorityClassRef")
        .set("kind", Json::string(info(asked.priority_class->kind).name))
        .set("name", Json::string(asked.priority_class->name));
  }
  if (asked.execution_seconds_max) {
    spec.set("maximumExecutionTimeSeconds", Json::integer(*asked.execution_seconds_max));
  }
  const std::vector<std::int32_t> spared = spread_minimum(job);
  for (std::size_t at = 0; at < spared.size(); ++at) {
    const Replicas& replicas = job.replicas[at];
    Json pod_set = Json::object({{"name", Json::string(replicas.name)},
                                 {"count", Json::integer(replicas.count)},
                                 {"spot", Json::boolean(replicas.spot)},
                                 {"template", replicas.pod}});
    if (spared[at] > 0) pod_set.set("minCount", Json::integer(replicas.count - spared[at]));
    spec.edit("podSets").edit_items().push_back(std::move(pod_set));
  }
  return spec;
}

// A listing of a cluster has a job's Workload and the Jobs that it made beside the job itself.
void drop_repeated_jobs(std::vector<Job>& jobs, const std::vector<Source>& sources,
                        const Options& options) {
  std::set<std::tuple<Text, Text, Text>> with_workload;
  for (const Source& source : sources) {
    if (source.document["kind"].text() != info(Kind::Unit).name) continue;
    const Text ns = source.document["metadata"]["namespace"].text();
    for (const Json& owner : source.document["metadata"]["ownerReferences"].items()) {
      with_workload.emplace(ns.empty() ? options.ns : ns, owner["kind"].text(),
                            owner["name"].text());
    }
  }
  std::set<std::pair<Text, Text>> parents;
  for (const Job& job : jobs) {
    if (!job.is_pod_group && job.owner.empty() && !job.name.empty()) {
      parents.emplace(job.ns, job.name);
    }
  }
  std::erase_if(jobs, [&](const Job& job) {
    const Cursor root(*job.source);
    if (job.is_pod_group) return false;
    if (with_workload.contains({job.ns, root["kind"].text(), job.name})) {
      root.warn("is left out, since its Workload is among these files");
      return true;
    }
    if (job.owner.empty()) return false;
    const bool is_part = parents.contains({job.ns, job.owner});
    root["metadata"]["ownerReferences"].warn(
        is_part ? fmt::format("it is left out, since the job {} counts its pods", quote(job.owner))
                : fmt::format("if the job {} is queued too, these pods are charged twice",
                              quote(job.owner)));
    return is_part;
  });
}

Result<> first_fault(const std::vector<Source>& sources) {
  for (const Source& source : sources) {
    if (source.fault) return tl::unexpected(source.locate(*source.fault));
  }
  return {};
}

}  // namespace

Source to_unit(const Job& job, const Source& origin) {
  Node pod_sets{"podSets", origin.lines.line_of("spec")};
  for (const Replicas& replicas : job.replicas) {
    const Node pod = replicas.lines.root();
    pod_sets.children.push_back({"", pod.line, {{"template", pod.line, pod.children}}});
  }
  Node lines = origin.lines.root();
  put_named(lines.children, Node{"spec", pod_sets.line, {pod_sets}});
  return {.file = origin.file,
          .document = Json::object({{"apiVersion", Json::string(api_version(Kind::Unit))},
                                    {"kind", Json::string(info(Kind::Unit).name)},
                                    {"metadata", unit_metadata(job)},
                                    {"spec", unit_spec(job)}}),
          .lines = codec::SourceLines(std::move(lines)),
          .is_from_job = true};
}

Result<std::vector<Source>> with_jobs_as_units(std::vector<Source> sources,
                                               const Options& options) {
  std::vector<Job> jobs;
  for (Source& source : sources) {
    if (std::optional<Job> job = read_job(source, options)) {
      source.is_from_job = true;
      jobs.push_back(std::move(*job));
    }
  }
  if (options.with_state && !jobs.empty()) {
    // It would wait in its queue even if it is running, and beside its Workload.
    return tl::unexpected(jobs.front().source->locate(
        {Code::Invalid, "a job does not record its admission; import its Workload instead"}));
  }
  SLUICE_TRY(first_fault(sources));
  drop_repeated_jobs(jobs, sources, options);
  join_plain_pods(jobs);
  Result<UnitsBySource> units = join_pod_groups(jobs, options);
  SLUICE_TRY(units);
  SLUICE_TRY(first_fault(sources));

  std::vector<Source> all;
  for (Source& source : sources) {
    if (source.is_from_job) {
      std::ranges::move((*units)[&source], std::back_inserter(all));
    } else {
      all.push_back(std::move(source));
    }
  }
  return all;
}

}  // namespace sluice::manifests
