// From jobs and pod groups to units.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/model/annotations.h"
#include "engine/model/syntax.h"
#include "tools/manifests/job.h"

namespace sluice::manifests {
namespace {

using codec::Json;
using Node = codec::SourceLines::Node;

struct Shrinkable {
  const Replicas* replicas = nullptr;
  std::int64_t min_count = 0;
};

// Only one pod set of a unit may shrink, so the one with the most to give takes the gang's slack.
Shrinkable spread_minimum(const Job& job) {
  if (!job.minimum) return {};
  const auto slack = [](const Replicas& replicas) {
    return replicas.spot ? 0 : replicas.count - std::max(1, replicas.minimum.value_or(1));
  };
  std::int64_t total = 0;
  for (const Replicas& replicas : job.replicas) total += replicas.spot ? 0 : replicas.count;
  const Replicas& widest = *std::ranges::max_element(job.replicas, {}, slack);
  const std::int64_t wanted = total - job.minimum->pods;
  const std::int64_t given =
      std::max<std::int64_t>(0, std::min<std::int64_t>(wanted, slack(widest)));
  const bool has_spot = std::ranges::any_of(job.replicas, &Replicas::spot);
  if (given < wanted) {
    job.minimum->given_at.warn(
        fmt::format("only one pod set can shrink, so the unit needs {} pods, not {}", total - given,
                    job.minimum->pods));
  } else if (wanted < 0 && !has_spot) {
    job.minimum->given_at.warn(fmt::format("is more than the {} pods that the unit has", total));
  }
  return given > 0 ? Shrinkable{&widest, widest.count - given} : Shrinkable{};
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
  metadata.edit("annotations").set(annotation::job_kind, document["kind"]);
  return metadata;
}

Source to_unit(const Job& job) {
  Source source = *job.source;
  const Shrinkable shrinkable = spread_minimum(job);
  Json spec;
  Node pod_set_lines{"podSets", source.lines.line_of("spec")};
  for (const Replicas& replicas : job.replicas) {
    Json pod_set = Json::object({{"name", Json::string(replicas.name)},
                                 {"count", Json::integer(replicas.count)},
                                 {"spot", Json::boolean(replicas.spot)},
                                 {"template", replicas.pod}});
    if (&replicas == shrinkable.replicas) {
      pod_set.set("minCount", Json::integer(shrinkable.min_count));
    }
    spec.edit("podSets").edit_items().push_back(std::move(pod_set));
    const Node pod = replicas.lines.root();
    pod_set_lines.children.push_back({"", pod.line, {{"template", pod.line, pod.children}}});
  }
  spec.set("queueName", Json::string(job.queue.empty() ? job.fallback_queue : job.queue));
  spec.set("queuingCondition", Json::boolean(job.queuing_condition));
  if (job.priority) spec.set("priority", Json::integer(*job.priority));
  if (job.priority_class) {
    spec.edit("priorityClassRef")
        .set("kind", Json::string(info(job.priority_class->kind).name))
        .set("name", Json::string(job.priority_class->name));
  }
  if (job.execution_seconds_max) {
    spec.set("maximumExecutionTimeSeconds", Json::integer(*job.execution_seconds_max));
  }
  Node lines = source.lines.root();
  put_named(lines.children, Node{"spec", pod_set_lines.line, {pod_set_lines}});
  source.lines = codec::SourceLines(std::move(lines));
  source.document = Json::object({{"apiVersion", Json::string(api_version(Kind::Unit))},
                                  {"kind", Json::string(info(Kind::Unit).name)},
                                  {"metadata", unit_metadata(job)},
                                  {"spec", std::move(spec)}});
  return source;
}

// The group's settings win. With several jobs the unit takes the group's name.
Job joined(const Job& group, const std::vector<const Job*>& members) {
  Job unit = *members.front();
  if (members.size() > 1) {
    unit.name = group.name;
    unit.minimum.reset();
    unit.replicas.clear();
    for (const Job* member : members) {
      for (Replicas replicas : member->replicas) {
        const bool is_alone = member->replicas.size() == 1;
        if (!member->name.empty()) {
          replicas.name =
              is_alone ? member->name.str() : member->name.str() + '-' + replicas.name.str();
        }
        unit.replicas.push_back(std::move(replicas));
      }
    }
  }
  if (group.minimum) unit.minimum = group.minimum;
  if (!group.queue.empty()) unit.queue = group.queue;
  if (group.priority_class && !unit.priority) unit.priority_class = group.priority_class;
  const Cursor spec = Cursor(*group.source)["spec"];
  for (Replicas& replicas : unit.replicas) {
    if (const auto pods = spec["minTaskMember"].entry(replicas.name).count()) {
      replicas.minimum = pods;
    }
  }
  if (spec["minResources"]) spec["minResources"].warn("is ignored; the pod templates count");
  return unit;
}

void warn_of_missing_partner(const Job& job) {
  const Cursor root(*job.source);
  if (!job.is_pod_group && !job.group.empty()) {
    root.warn(
        fmt::format("the PodGroup {} is not among these files, so its settings are ignored; "
                    "if it was applied alone, delete its unit, or both will be charged",
                    quote(job.group)));
  } else if (job.is_pod_group && !root["spec"]["minResources"]) {
    root.warn(
        "this PodGroup has no minResources and no job among these files, so it asks for nothing");
  }
}

// One job for each unit.
std::vector<Job> join_groups(const std::vector<Job>& jobs) {
  using Name = std::pair<Text, Text>;
  std::map<Name, const Job*> groups;
  std::map<Name, const Job*> groups_by_owner;
  for (const Job& job : jobs) {
    if (!job.is_pod_group) continue;
    if (!job.name.empty()) groups[{job.ns, job.name}] = &job;
    if (!job.group.empty()) groups_by_owner[{job.ns, job.group}] = &job;
  }
  const auto group_of = [&](const Job& job) -> const Job* {
    if (job.is_pod_group) return nullptr;
    if (const auto named = groups.find({job.ns, job.group}); named != groups.end()) {
      return named->second;
    }
    const auto owned = groups_by_owner.find({job.ns, job.name});
    return owned == groups_by_owner.end() ? nullptr : owned->second;
  };
  std::map<const Job*, std::vector<const Job*>> members;
  for (const Job& job : jobs) {
    if (const Job* group = group_of(job)) members[group].push_back(&job);
  }
  std::vector<Job> units;
  for (const Job& job : jobs) {
    if (const auto found = members.find(&job); found != members.end()) {
      units.push_back(joined(job, found->second));
    } else if (group_of(job) == nullptr) {
      warn_of_missing_partner(job);
      units.push_back(job);
    }
  }
  return units;
}

// Otherwise the later would silently replace the earlier.
void refuse_shared_names(const std::vector<Job>& units) {
  std::map<std::pair<Text, Text>, const Source*> named;
  for (const Job& unit : units) {
    if (unit.name.empty()) continue;
    const Source& first = *named.try_emplace({unit.ns, unit.name}, unit.source).first->second;
    const Json& document = unit.source->document;
    if (first.document["kind"] != document["kind"] ||
        first.document["apiVersion"] != document["apiVersion"]) {
      Cursor(*unit.source)["metadata"]["name"].refuse(
          fmt::format("the job at {}:{} also becomes a unit of this name",
                      printable(first.file->name), first.lines.line_of()));
    }
  }
}

}  // namespace

Result<> turn_jobs_into_units(std::vector<Source>& sources, const Options& options) {
  std::vector<Job> jobs;
  for (Source& source : sources) {
    if (std::optional<Job> job = read_job(source, options)) jobs.push_back(std::move(*job));
  }
  if (options.with_state && !jobs.empty()) {
    // It would wait in its queue even if it is running, and beside its Workload.
    return tl::unexpected(jobs.front().source->locate(
        {Code::Invalid, "a job does not record its admission; import its Workload instead"}));
  }
  const std::vector<Job> units = join_groups(jobs);
  refuse_shared_names(units);
  for (const Source& source : sources) {
    if (source.fault) return tl::unexpected(source.locate(*source.fault));
  }
  std::map<Source*, Source> converted;
  for (const Job& unit : units) converted.emplace(unit.source, to_unit(unit));
  for (const Job& job : jobs) job.source->document = Json();
  for (auto& [place, unit] : converted) *place = std::move(unit);
  return {};
}

}  // namespace sluice::manifests
