#include "tools/manifests/pod_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/model/syntax.h"
#include "tools/manifests/group_record.h"
#include "tools/manifests/job_units.h"

namespace sluice::manifests {
namespace {

using codec::Json;
using Jobs = std::vector<const Job*>;
using Name = std::pair<Text, Text>;  // A namespace, and a name in it.

// All that the files and the store have of one pod group.
struct Gang {
  Text ns;
  Text name;
  const Job* group = nullptr;              // In the files.
  Jobs jobs;                               // In the files, and not ended.
  bool has_ended_job = false;              //
  std::vector<const GroupRecord*> stored;  // Oldest first.
};

// One unit of a gang, before it is written.
struct Plan {
  const Job* group = nullptr;
  Jobs jobs;
  const Job* origin = nullptr;  // The document in the files whose place it takes.
  Text name;
  std::vector<ObjectPtr> predecessors;
  bool adds_document = false;
  bool is_gated = false;
};

// Puts the job in the place of its earlier version, if there is one.
bool replace_job(Jobs& jobs, const Job* job) {
  const auto earlier = std::ranges::find_if(jobs, [&](const Job* other) {
    return !job->name.empty() && other->name == job->name && other->is_of_same_kind(*job);
  });
  if (earlier != jobs.end()) *earlier = job;
  return earlier != jobs.end();
}

std::int64_t pods_of(const Jobs& jobs) {
  std::int64_t total = 0;
  for (const Job* job : jobs) total += job->pods();
  return total;
}

Job merged(const Jobs& jobs) {
  Job unit = *jobs.front();
  if (jobs.size() == 1) return unit;
  unit.minimum.reset();
  unit.replicas.clear();
  for (const Job* job : jobs) {
    unit.by_labels.complete_from(job->by_labels);
    unit.by_fields.complete_from(job->by_fields);
    if (job->by_labels != jobs.front()->by_labels || job->by_fields != jobs.front()->by_fields) {
      Cursor(*job->source)
          .warn(
              "the jobs of this PodGroup differ in queue, priority or time limit; the first "
              "that gives one counts");
    }
    for (Replicas replicas : job->replicas) {
      if (!job->name.empty()) {
        replicas.name =
            job->name.str() + (job->replicas.size() == 1 ? "" : '-' + replicas.name.str());
      }
      unit.replicas.push_back(std::move(replicas));
    }
  }
  return unit;
}

// The group's fields win over its jobs', and Kueue's labels over both.
Job joined(const Job* group, const Jobs& jobs) {
  if (jobs.empty()) return *group;
  Job unit = merged(jobs);
  if (group == nullptr) return unit;
  unit.by_labels.complete_from(group->by_labels);
  Queueing fields = group->by_fields;
  if (unit.by_fields.priority) fields.priority_class.reset();
  fields.complete_from(unit.by_fields);
  unit.by_fields = fields;
  if (group->minimum) {
    unit.minimum = {std::min(group->minimum->pods, unit.pods()), group->minimum->given_at};
  }
  const Cursor spec = Cursor(*group->source)["spec"];
  if (const Cursor parts = spec["minTaskMember"]) {
    for (Replicas& replicas : unit.replicas) replicas.minimum = parts.entry(replicas.name).count();
  }
  if (spec["minResources"]) spec["minResources"].warn("is ignored; the pod templates count");
  return unit;
}

class Joiner {
 public:
  explicit Joiner(const Options& options) : options_(options), store_(options) {}

  Result<UnitsBySource> join(std::span<const Job> jobs) {
    SLUICE_TRY(store_.load(jobs));
    sort_into_gangs(jobs);
    for (auto& [name, gang] : gangs_) plan(gang);
    return std::move(units_);
  }

 private:
  Gang& gang_of(const Text& ns, const Text& name) {
    return gangs_.try_emplace({ns, name}, Gang{ns, name}).first->second;
  }

  void sort_into_gangs(std::span<const Job> jobs) {
    std::map<Name, Text> owned;  // From a job to the group that it made.
    for (const GroupRecord& record : store_.records()) {
      const Text& ns = record.unit->key().ns;
      gang_of(ns, record.group_name).stored.push_back(&record);
      if (record.group && !record.group->owner.empty()) {
        owned[{ns, record.group->owner}] = record.group_name;
      }
    }
    for (const Job& job : jobs) {
      if (!job.is_pod_group || job.name.empty()) continue;
      gang_of(job.ns, job.name).group = &job;
      if (!job.owner.empty()) owned[{job.ns, job.owner}] = job.name;
    }
    for (const Job& job : jobs) {
      if (job.is_pod_group && !job.name.empty()) continue;
      const Text& group = job.group.empty() ? owned[{job.ns, job.name}] : job.group;
      if (!job.ending.empty()) {
        job.source->warn_of_ending(job.ending);
        if (!group.empty()) gang_of(job.ns, group).has_ended_job = true;
      } else if (group.empty()) {
        units_[job.source].push_back(to_unit(job, *job.source));
      } else {
        gang_of(job.ns, group).jobs.push_back(&job);
      }
    }
  }

  void plan(const Gang& gang) {
    Plan open{.group = gang.group};
    Jobs left = gang.jobs;
    bool is_formed = false;  // A unit that has not finished has all the pods of the minimum.
    for (const GroupRecord* record : gang.stored) {
      if (gang.group == nullptr && record->group) open.group = &*record->group;
    }
    for (const GroupRecord* record : gang.stored) {
      if (record->is_open()) {
        open.predecessors.push_back(record->unit);
        for (const Job& job : record->jobs) open.jobs.push_back(&job);
      } else {
        revise(gang, *record, open.group, left);
        is_formed = is_formed || !record->is_finished();
      }
    }
    for (const Job* job : left) {
      if (!replace_job(open.jobs, job)) {
        open.jobs.push_back(job);
        open.adds_document = true;
      }
    }
    open.origin = left.empty() ? gang.group : left.front();
    if (open.origin == nullptr) return;
    if (open.jobs.empty()) {
      if (!is_formed && !units_.contains(open.origin->source) && units_of(gang.jobs) == 0) {
        write_group_alone(gang, std::move(open));
      }
      return;
    }
    open.name = open.jobs.size() == 1 ? open.jobs.front()->name : gang.name;
    open.adds_document =
        open.adds_document || std::ranges::none_of(gang.stored, &GroupRecord::has_group);
    open.is_gated = !is_formed && warn_if_incomplete(gang, open);
    write(gang, open);
  }

  std::size_t units_of(const Jobs& jobs) const {
    return static_cast<std::size_t>(
        std::ranges::count_if(jobs, [&](const Job* job) { return units_.contains(job->source); }));
  }

  // Takes the jobs of a unit that is not open out of `left`, and writes it if the files bear on it.
  void revise(const Gang& gang, const GroupRecord& record, const Job* group, Jobs& left) {
    Plan plan{.group = group, .name = record.unit->key().name, .predecessors = {record.unit}};
    for (const Job& job : record.jobs) plan.jobs.push_back(&job);
    std::erase_if(left, [&](const Job* job) {
      const bool is_its = replace_job(plan.jobs, job);
      if (is_its && plan.origin == nullptr) plan.origin = job;
      return is_its;
    });
    // A group may serve job after job. Only given alone and as it was does it mean a finished one.
    if (plan.origin == nullptr && gang.group != nullptr && !gang.has_ended_job &&
        (!record.is_finished() || (gang.jobs.empty() && record.has_group_as(*gang.group)))) {
      plan.origin = gang.group;
    }
    if (record.is_finished() && gang.group == nullptr && record.group) plan.group = &*record.group;
    if (plan.origin != nullptr) write(gang, plan);
  }

  void write_group_alone(const Gang& gang, Plan plan) {
    const Job& group = *gang.group;
    const Cursor root(*group.source);
    if (gang.has_ended_job) return;
    if (!group.ending.empty()) return group.source->warn_of_ending(group.ending);
    // The job that made the group does not name it, and can only look under its own name.
    plan.name = group.owner.empty() ? gang.name : group.owner;
    const ObjectPtr stored = store_.unit(gang.ns, plan.name);
    if (!group.owner.empty() && stored && is_of_job(*stored)) {
      return root.warn(fmt::format("is left out, since the unit of the job {} counts its pods",
                                   quote(group.owner)));
    }
    if (!root["spec"]["minResources"]) {
      root.warn("this PodGroup has no minResources and no job yet, so it asks for nothing");
    }
    write(gang, plan);
  }

  // Its own scheduler would start none of its pods either.
  bool warn_if_incomplete(const Gang& gang, const Plan& plan) const {
    const ObjectPtr stored = store_.unit(gang.ns, plan.name);
    if (stored && is_of_job(*stored) && !waits_for_group(*stored)) return false;
    const Cursor root(*plan.origin->source);
    const std::int64_t pods = pods_of(plan.jobs);
    if (plan.group == nullptr) {
      root.warn(fmt::format("the unit waits until the PodGroup {} is applied", quote(gang.name)));
    } else if (plan.group->minimum && plan.group->minimum->pods > pods) {
      root.warn(
          fmt::format("the unit waits for more jobs: the PodGroup {} needs {} pods, and has {}",
                      quote(gang.name), plan.group->minimum->pods, pods));
    } else {
      return false;
    }
    return true;
  }

  void write(const Gang& gang, const Plan& plan) {
    Job job = joined(plan.group, plan.jobs);
    job.name = plan.name;
    Source unit = to_unit(job, *plan.origin->source);
    GroupMerge& merge = unit.merge.edit();
    merge.revised = store_.unit(gang.ns, plan.name);
    merge.adds_document = plan.adds_document;
    merge.is_open = plan.is_gated || plan.jobs.empty();

    std::set<ObjectPtr> predecessors(plan.predecessors.begin(), plan.predecessors.end());
    // The unit of a group alone may have no record, if an earlier release stored it.
    if (const ObjectPtr alone = store_.unit(gang.ns, gang.name);
        alone && is_of_group_alone(*alone) && !plan.jobs.empty() && plan.group != nullptr) {
      predecessors.insert(alone);
    }
    if (!predecessors.contains(merge.revised)) merge.adds_document = false;
    for (const ObjectPtr& earlier : predecessors) {
      const bool is_same_unit = earlier == merge.revised;
      if (is_same_unit && is_of_group_alone(*earlier) == plan.jobs.empty()) continue;
      if (is_same_unit) merge.revised = nullptr;
      merge.replaced.push_back(earlier);
      if (!earlier->spec_as<UnitSpec>().active) {
        unit.document.edit("spec").set("active", Json::boolean(false));
      }
    }
    std::ranges::sort(merge.replaced, {}, [](const ObjectPtr& object) { return object->key(); });

    Json& metadata = unit.document.edit("metadata");
    record_group(metadata, gang.name, plan.group, plan.jobs, options_.queue);
    set_group_gate(metadata, merge.revised.get(), plan.is_gated);
    units_[plan.origin->source].push_back(std::move(unit));
  }

  const Options& options_;
  StoredGroups store_;
  std::map<Name, Gang> gangs_;
  UnitsBySource units_;
};

}  // namespace

Result<UnitsBySource> join_pod_groups(std::span<const Job> jobs, const Options& options) {
  return Joiner(options).join(jobs);
}

}  // namespace sluice::manifests
