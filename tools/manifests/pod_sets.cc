// Reads a job's pod sets by its row of the table.

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/model/syntax.h"
#include "tools/manifests/kind_table.h"

namespace sluice::manifests {
namespace {

using codec::Json;

constexpr std::int64_t pod_count_max = std::numeric_limits<std::int32_t>::max();

std::string joined_path(std::string_view outer, std::string_view inner) {
  return fmt::format("{}{}{}", outer, outer.empty() || inner.empty() ? "" : ".", inner);
}

// As errors name a field: "spec.tasks.0.name" becomes "spec.tasks[0].name".
std::string field_at(std::string_view path) {
  std::string field;
  while (!path.empty()) {
    const std::string_view name = take_until(path, '.');
    field = parse_integer(name) ? fmt::format("{}[{}]", field, name)
                                : joined_path(field, printable(name));
  }
  return field;
}

Result<std::int64_t> count_at(const Json& job, const std::string& path, std::int64_t absent) {
  const Json& value = value_at(job, path);
  if (value.is_null()) return absent;
  const auto count = value.is_string() ? parse_integer(value.text()) : value.to_integer();
  if (count && *count >= 0 && *count <= pod_count_max) return *count;
  return invalid(field_at(path),
                 fmt::format("must be a count of 0 or more, not {}", describe(value)));
}

Result<JobPodSet> read_pod_set(const PodSetRule& rule, const Json& job, const std::string& item,
                               std::string_view name) {
  JobPodSet set{.name = pod_set_name(name), .path = joined_path(item, rule.pod_template)};
  set.item = item;
  set.pod_template = value_at(job, set.path);
  if (!set.pod_template.is_object()) return invalid(field_at(set.path), "is required");
  if (set.path.empty()) set.pod_template = Json::object({{"spec", job["spec"]}});

  std::int64_t count = 1;
  if (!rule.job_spec.empty()) {
    const std::string spec = joined_path(item, rule.job_spec);
    const Result<std::int64_t> parallelism = count_at(job, spec + ".parallelism", 1);
    SLUICE_TRY(parallelism);
    const Result<std::int64_t> completions = count_at(job, spec + ".completions", *parallelism);
    SLUICE_TRY(completions);
    count = std::min(*parallelism, *completions);
    set.pods_per_replica = static_cast<std::int32_t>(count);
  }
  std::int64_t absent = name == rule.empty_if_absent ? 0 : rule.absent_count;
  for (const Text& path : rule.count) {
    const std::string field = joined_path(item, path);
    const Result<std::int64_t> factor = count_at(job, field, std::exchange(absent, 1));
    SLUICE_TRY(factor);
    count *= *factor;
    if (count > pod_count_max)
      return invalid(field_at(field), "makes more pods than can be counted");
  }
  set.count = static_cast<std::int32_t>(count);
  return set;
}

struct PodSetPlace {
  std::string path;
  std::string name;
};

std::vector<PodSetPlace> places_of(const PodSetRule& rule, const Json& job) {
  if (rule.form == PodSetRule::Form::One) return {{rule.path.str(), rule.name.str()}};
  std::vector<PodSetPlace> places;
  const Json& all = value_at(job, rule.path);
  if (rule.form == PodSetRule::Form::Map) {
    for (const Json::Member& member : all.members()) {
      places.push_back({joined_path(rule.path, member.name), member.name.str()});
    }
    std::ranges::sort(places, {}, &PodSetPlace::name);
    return places;
  }
  for (const Json& item : all.items()) {
    const std::string index = std::to_string(places.size());
    const Text& name = value_at(item, rule.name).text();
    // The default is Volcano's; the other kinds require a name.
    places.push_back(
        {joined_path(rule.path, index), name.empty() ? "default" + index : name.str()});
  }
  return places;
}

// What hands a RayJob to its cluster, as KubeRay makes it. The operator adds the command.
Json ray_submitter_container(const Json& head) {
  const auto amounts = [](const char* cpu, const char* memory) {
    return Json::object({{"cpu", Json::string(cpu)}, {"memory", Json::string(memory)}});
  };
  Json container = Json::object({{"name", Json::string("ray-job-submitter")}});
  if (const Json& image = value_at(head, "spec.containers.0.image"); !image.is_null()) {
    container.set("image", image);
  }
  container.edit("resources")
      .set("limits", amounts("1", "1Gi"))
      .set("requests", amounts("500m", "200Mi"));
  return container;
}

// The head's pod set is the first.
void add_ray_submitter(const Json& job, std::vector<JobPodSet>& sets) {
  const Text& mode = job["spec"]["submissionMode"].text();
  const Json container = ray_submitter_container(sets.front().pod_template);
  if (mode == "SidecarMode") {
    edit_at(sets.front().pod_template, "spec.containers").edit_items().push_back(container);
  }
  if (!mode.empty() && mode != "K8sJobMode") return;
  JobPodSet set{.name = "submitter", .path = std::string(ray_submitter_path)};
  set.pod_template = value_at(job, set.path);
  set.is_implied = !set.pod_template.is_object();
  if (set.is_implied) {
    set.pod_template.edit("spec")
        .set("containers", Json::array({container}))
        .set("restartPolicy", Json::string("Never"));
  }
  sets.push_back(std::move(set));
}

std::optional<std::size_t> item_index(const Json& list, std::string_view name) {
  const std::int64_t index = list.is_array() ? parse_integer(name).value_or(-1) : -1;
  if (index < 0 || index >= std::ssize(list.items())) return std::nullopt;
  return static_cast<std::size_t>(index);
}

}  // namespace

Text pod_set_name(std::string_view name) {
  std::string label = lower_case(name);
  std::ranges::replace(label, '_', '-');
  return label;
}

Result<std::vector<JobPodSet>> pod_sets_of(const KindRow& kind, const Json& job) {
  std::vector<JobPodSet> sets;
  for (const PodSetRule& rule : kind.pod_sets) {
    for (const PodSetPlace& place : places_of(rule, job)) {
      Result<JobPodSet> set = read_pod_set(rule, job, place.path, place.name);
      SLUICE_TRY(set);
      sets.push_back(std::move(*set));
    }
  }
  if (sets.empty()) return invalid(kind.pod_sets.front().path.str(), "must have a pod template");
  if (kind.special == KindRow::Special::RayJob) add_ray_submitter(job, sets);
  return sets;
}

const Json& value_at(const Json& root, std::string_view path) {
  const Json* value = &root;
  while (!path.empty()) {
    const std::string_view name = take_until(path, '.');
    const std::optional<std::size_t> index = item_index(*value, name);
    value = index ? &value->items()[*index] : &(*value)[name];
  }
  return *value;
}

Json& edit_at(Json& root, std::string_view path) {
  Json* value = &root;
  while (!path.empty()) {
    const std::string_view name = take_until(path, '.');
    const std::optional<std::size_t> index = item_index(*value, name);
    value = index ? &value->edit_items().edit()[*index] : &value->edit(name);
  }
  return *value;
}

}  // namespace sluice::manifests
