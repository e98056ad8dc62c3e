#include "tools/gate/jobs/demand.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/model/annotations.h"
#include "engine/model/finalizers.h"
#include "engine/model/syntax.h"
#include "storage/codec/json/pod_template.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"

namespace sluice::gate {
namespace {

using codec::Json;
using manifests::JobPodSet;
using manifests::KindRow;

// The annotations that a unit takes from its job.
constexpr std::string_view carried_annotations[] = {annotation::gated_by,
                                                    annotation::expected_duration};

Result<std::optional<std::int32_t>> positive_entry(const Json& object, std::string_view map,
                                                   std::string_view key) {
  const Json& value = object["metadata"][map][key];
  if (value.is_null()) return std::nullopt;
  const std::int64_t number = parse_integer(value.text()).value_or(0);
  if (number > 0 && number <= std::numeric_limits<std::int32_t>::max()) {
    return static_cast<std::int32_t>(number);
  }
  return invalid(fmt::format("metadata.{}[{}]", map, key),
                 fmt::format("must be a whole number of 1 or more, not {}", quote(value.text())));
}

Result<> require_fixed_size(const KindRow& kind, const Json& job) {
  const bool is_ray_job = kind.special == KindRow::Special::RayJob;
  if (!is_ray_job && kind.special != KindRow::Special::RayCluster) return {};
  const std::string scaling =
      std::string(is_ray_job ? "spec.rayClusterSpec" : "spec") + ".enableInTreeAutoscaling";
  if (manifests::value_at(job, scaling).is_true()) {
    return invalid(scaling, "must be false, since a unit does not grow");
  }
  if (is_ray_job && !job["spec"]["shutdownAfterJobFinishes"].is_true()) {
    return invalid("spec.shutdownAfterJobFinishes",
                   "must be true, or the cluster would keep its quota after the job");
  }
  return {};
}

Result<> read_min_count(Demand& demand) {
  const Json& job = demand.object;
  const auto minimum = positive_entry(job, "annotations", names::min_parallelism);
  SLUICE_TRY(minimum);
  if (*minimum && **minimum < demand.pod_sets.front().count) demand.min_count = *minimum;
  if (annotation_of(job, names::completions_follow) == "true" &&
      (job["spec"]["completionMode"].text() != "Indexed" ||
       job["spec"]["completions"] != job["spec"]["parallelism"])) {
    return invalid(fmt::format("metadata.annotations[{}]", names::completions_follow),
                   "needs an Indexed Job whose completions equal its parallelism");
  }
  return {};
}

void add_absent(Json& resources, std::string_view part, const Json& defaults) {
  for (const Json::Member& member : defaults.members()) {
    if (resources[part][member.name].is_null()) resources.edit(part).set(member.name, member.value);
  }
}

// In the API server's order: a container's own limit is its request before any default is.
void add_limit_range_defaults(Json& spec, const std::vector<Json>& ranges) {
  for (const auto* list : {"initContainers", "containers"}) {
    if (ranges.empty() || !spec[list].is_array()) continue;
    for (Json& container : spec.edit(list).edit_items().edit()) {
      Json resources = container["resources"];
      add_absent(resources, "requests", Json(resources["limits"]));
      for (const Json& range : ranges) {
        for (const Json& limit : range["spec"]["limits"].items()) {
          if (limit["type"].text() != "Container") continue;
          add_absent(resources, "limits", limit["default"]);
          add_absent(resources, "requests", limit["defaultRequest"]);
        }
      }
      if (!resources.is_null()) container.set("resources", std::move(resources));
    }
  }
}

Result<> add_overhead(Json& spec, const Surroundings& surroundings) {
  const Text name = spec["runtimeClassName"].text();
  if (name.empty() || !spec["overhead"].is_null()) return {};
  const Json found = surroundings.runtime_class ? surroundings.runtime_class(name) : Json();
  if (found.is_null()) {
    return fail(Code::NotFound, fmt::format("the RuntimeClass {} does not exist", quote(name)));
  }
  if (const Json& overhead = found["overhead"]["podFixed"]; overhead.is_object()) {
    spec.set("overhead", overhead);
  }
  return {};
}

Result<> set_priority(UnitSpec& spec, const Demand& demand, const Surroundings& surroundings) {
  const auto has_class = [&](const Text& name) {
    return surroundings.find && surroundings.find({Kind::WorkloadPriorityClass, {}, name});
  };
  if (const Text& name = label_of(demand.object, names::priority_class); !name.empty()) {
    if (!has_class(name)) {
      return fail(Code::NotFound,
                  fmt::format("the WorkloadPriorityClass {} does not exist", quote(name)));
    }
    spec.priority_class_ref = PriorityClassRef{Kind::WorkloadPriorityClass, name};
    return {};
  }
  const Text& asked = demand.pod_priority_class;
  if (asked.empty() && has_class("default")) return {};  // sluice gives the unit that class.
  for (const Json& known :
       surroundings.priority_classes ? surroundings.priority_classes() : std::vector<Json>()) {
    const Text& name = known["metadata"]["name"].text();
    const auto value = static_cast<std::int32_t>(known["value"].to_integer().value_or(0));
    const bool applies = asked.empty() ? known["globalDefault"].is_true() : name == asked;
    if (!applies || (spec.priority && *spec.priority <= value)) continue;
    spec.priority = value;
    spec.priority_class_ref = PriorityClassRef{Kind::PriorityClass, name};
  }
  if (asked.empty() || spec.priority) return {};
  return fail(Code::NotFound, fmt::format("the PriorityClass {} does not exist", quote(asked)));
}

Text hash_of_demand(const Demand& demand) {
  std::string all = fmt::format("{} {} {} {}", label_of(demand.object, names::queue).view(),
                                demand.min_count.value_or(0), demand.time_limit_seconds.value_or(0),
                                demand.pod_priority_class.view());
  for (const JobPodSet& set : demand.pod_sets) {
    all += fmt::format(" {} {} {}", set.name.view(), set.count, shape_of(set.pod_template).view());
  }
  return fmt::format("{:016x}", codec::hash_of(Json::string(all)));
}

Metadata metadata_for(const Subject& subject, const Demand& demand) {
  Metadata metadata{.finalizers = {in_use_finalizer, live_pods_finalizer}};
  if (subject.is_pod_group()) {
    set_label(metadata.annotations, names::is_group, "true");
  } else {
    set_label(metadata.labels, job_uid_label, subject.uid);
    set_label(metadata.annotations, names::job_name, subject.name);
  }
  set_label(metadata.annotations, annotation::job_kind, subject.kind);
  if (!subject.group.empty()) {
    set_label(metadata.annotations, annotation::job_api_group, subject.group);
  }
  set_label(metadata.annotations, names::job_hash, hash_of_demand(demand));
  for (const std::string_view key : carried_annotations) {
    const Text& value = annotation_of(demand.object, key);
    if (!value.empty()) set_label(metadata.annotations, key, value);
  }
  if (const Text& name = label_of(demand.object, names::priority_class); !name.empty()) {
    set_label(metadata.labels, names::priority_class, name);
  }
  return metadata;
}

// Returns whether that changed anything.
bool copy_entry(Labels& to, const Labels& from, std::string_view key) {
  const Labels before = to;
  to.erase_if([&](const Label& label) { return label.name == key; });
  if (const Text* value = find_label(from, key)) set_label(to, key, *value);
  return to != before;
}

}  // namespace

Result<Demand> demand_of(const KindRow& kind, const Json& job) {
  SLUICE_TRY(require_fixed_size(kind, job));
  Result<std::vector<JobPodSet>> sets = manifests::pod_sets_of(kind, job);
  SLUICE_TRY(sets);
  const auto limit = positive_entry(job, "labels", names::time_limit);
  SLUICE_TRY(limit);
  Demand demand{.object = job, .pod_sets = std::move(*sets), .time_limit_seconds = *limit};
  if (kind.special == KindRow::Special::BatchJob) SLUICE_TRY(read_min_count(demand));
  Text& name = demand.pod_priority_class;
  for (const Text& path : kind.priority_class) {
    if (name.empty()) name = manifests::value_at(job, path).text();
  }
  for (const JobPodSet& set : demand.pod_sets) {
    if (name.empty()) name = set.pod_template["spec"]["priorityClassName"].text();
  }
  return demand;
}

Result<std::int32_t> group_size_of(const Json& pod) {
  const auto size = positive_entry(pod, "annotations", names::group_size);
  SLUICE_TRY(size);
  if (*size) return **size;
  return invalid(fmt::format("metadata.annotations[{}]", names::group_size),
                 "is required of a pod in a group");
}

Text shape_of(const Json& pod_template) {
  const Json& spec = pod_template["spec"];
  Json shape = Json::object();
  const auto keep = [](Json& to, const Json& from, std::string_view name) {
    const Json& value = from[name];
    if (!value.text().empty() || !value.items().empty() || !value.members().empty()) {
      to.set(name, value);
    }
  };
  for (const auto* name : {"nodeSelector", "affinity", "tolerations", "priorityClassName",
                           "runtimeClassName", "overhead", "resources", "resourceClaims"}) {
    keep(shape, spec, name);
  }
  for (const auto* list : {"initContainers", "containers"}) {
    for (const Json& container : spec[list].items()) {
      Json part = Json::object();
      for (const auto* name : {"resources", "ports", "restartPolicy"}) keep(part, container, name);
      shape.edit(list).edit_items().push_back(std::move(part));
    }
  }
  return fmt::format("{:016x}", codec::hash_of(shape));
}

Text wished_pod_set(const Json& pod) {
  const Text& role = annotation_of(pod, names::role_hash);
  return syntax::dns_label.allows(role) ? role : shape_of(pod);
}

Text matching_pod_set(const Object& unit, const Json& pod) {
  const Result<PodTemplate> own = codec::derive_template(Json::object({{"spec", pod["spec"]}}));
  const auto matches = [&](const PodSet& set) {
    return own && set.pod.requests == own->requests && set.pod.placement == own->placement;
  };
  const List<PodSet>& sets = unit.spec_as<UnitSpec>().pod_sets;
  for (const Text& name : {wished_pod_set(pod), shape_of(pod)}) {
    if (const PodSet* set = find_named(sets, name); set != nullptr && matches(*set)) return name;
  }
  const auto* other = std::ranges::find_if(sets, matches);
  return other == sets.end() ? Text() : other->name;
}

Result<Box<Definition>> unit_for(const Subject& subject, const Demand& demand,
                                 const Surroundings& surroundings) {
  UnitSpec spec{.queue_name = label_of(demand.object, names::queue),
                .maximum_execution_time_seconds = demand.time_limit_seconds};
  SLUICE_TRY(set_priority(spec, demand, surroundings));
  // A pod has been through the API server's admission, and so has its defaults.
  const bool needs_defaults = !subject.is_pod();
  const std::vector<Json> ranges = needs_defaults && surroundings.limit_ranges
                                       ? surroundings.limit_ranges(subject.ns)
                                       : std::vector<Json>();
  for (const JobPodSet& set : demand.pod_sets) {
    Json pod = set.pod_template;
    add_limit_range_defaults(pod.edit("spec"), ranges);
    if (needs_defaults) SLUICE_TRY(add_overhead(pod.edit("spec"), surroundings));
    Result<PodTemplate> derived = codec::derive_template(pod);
    if (!derived) {
      const Error& error = derived.error();
      return invalid(set.path + (set.path.empty() ? "" : ".") + error.field, error.message);
    }
    spec.pod_sets.push_back(
        {.name = set.name, .count = set.count, .min_count = demand.min_count, .pod = *derived});
  }
  Box<Definition> unit;
  unit.edit().key = subject.unit_key();
  unit.edit().metadata = metadata_for(subject, demand);
  unit.edit().spec = std::move(spec);
  return unit;
}

bool was_made_from(const Object& unit, const Demand& demand) {
  const Text* hash = find_label(unit.metadata().annotations, names::job_hash);
  return hash != nullptr && *hash == hash_of_demand(demand);
}

bool asks_the_same(const Object& unit, const Definition& wanted) {
  const auto& has = unit.spec_as<UnitSpec>();
  const auto& wants = std::get<UnitSpec>(wanted.spec);
  const auto is_had = [&](const PodSet& set) {
    const PodSet* old = find_named(has.pod_sets, set.name);
    return old != nullptr && old->count == set.count && old->min_count == set.min_count &&
           old->pod.requests == set.pod.requests && old->pod.placement == set.pod.placement;
  };
  return has.queue_name == wants.queue_name &&
         has.maximum_execution_time_seconds == wants.maximum_execution_time_seconds &&
         has.pod_sets.size() == wants.pod_sets.size() &&
         std::ranges::all_of(wants.pod_sets, is_had);
}

Box<Definition> revised_unit(const Object& unit, const Definition& wanted, bool keep_reservation) {
  Box<Definition> revised = unit.definition;
  Metadata& metadata = revised.edit().metadata;
  auto& spec = std::get<UnitSpec>(revised.edit().spec);
  const auto& wants = std::get<UnitSpec>(wanted.spec);
  const bool is_other_job =
      !keep_reservation &&
      copy_entry(metadata.annotations, wanted.metadata.annotations, names::job_hash);
  if (!keep_reservation && !asks_the_same(unit, wanted)) {
    spec.pod_sets = wants.pod_sets;
    spec.queue_name = wants.queue_name;
    spec.maximum_execution_time_seconds = wants.maximum_execution_time_seconds;
  }
  for (const std::string_view key : carried_annotations) {
    if (!keep_reservation) copy_entry(metadata.annotations, wanted.metadata.annotations, key);
  }
  // A priority that was set on the unit stays until the job names another class.
  const auto is_by_label = [](const UnitSpec& of) {
    return of.priority_class_ref && of.priority_class_ref->kind == Kind::WorkloadPriorityClass;
  };
  if (!keep_reservation || (is_by_label(spec) && is_by_label(wants))) {
    const bool relabelled =
        copy_entry(metadata.labels, wanted.metadata.labels, names::priority_class);
    if ((relabelled || is_other_job) && spec.priority_class_ref != wants.priority_class_ref) {
      spec.priority_class_ref = wants.priority_class_ref;
      spec.priority = wants.priority;
    }
  }
  return revised == unit.definition ? Box<Definition>() : revised;
}

}  // namespace sluice::gate
