#include "tools/gate/jobs/start.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/model/annotations.h"
#include "engine/model/syntax.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"

namespace sluice::gate {
namespace {

using codec::Json;
using manifests::JobPodSet;

struct TemplateField {
  std::string_view part;
  std::string_view name;
};

// All that a start may change in a template. The record of a start can restore nothing else, so a
// forged one gains nothing.
constexpr TemplateField started_fields[] = {{"metadata", "labels"},
                                            {"metadata", "annotations"},
                                            {"spec", "nodeSelector"},
                                            {"spec", "tolerations"}};

// In the record, for a template that the job did not have.
constexpr std::string_view implied = "implied";

Json record_of_template(const Json& pod) {
  Json record = Json::object();
  for (const TemplateField& field : started_fields) {
    const Json& value = pod[field.part][field.name];
    if (!value.is_null()) record.set(field.name, value);
  }
  return record;
}

Json toleration_json(const Toleration& toleration) {
  constexpr std::array operators = {"Equal", "Exists", "Lt", "Gt"};
  constexpr std::array effects = {"", "NoSchedule", "PreferNoSchedule", "NoExecute"};
  Json json = Json::object();
  const auto set = [&](const char* name, const Text& value) {
    if (!value.empty()) json.set(name, Json::string(value));
  };
  set("key", toleration.key);
  set("operator", operators.at(static_cast<std::size_t>(toleration.op)));
  set("value", toleration.value);
  set("effect", effects.at(static_cast<std::size_t>(toleration.effect)));
  if (toleration.toleration_seconds) {
    json.set("tolerationSeconds", Json::integer(*toleration.toleration_seconds));
  }
  return json;
}

Result<> merge_entries(Json& pod, const TemplateField& field, const Labels& entries) {
  for (const Label& entry : entries) {
    Json& value = pod.edit(field.part).edit(field.name).edit(entry.name);
    if (!value.is_null() && value.text() != entry.value) {
      return fail(Code::Invalid, fmt::format("the key {} of the pods' {} would be both {} and {}",
                                             quote(entry.name), field.name, quote(value.text()),
                                             quote(entry.value)));
    }
    value = Json::string(entry.value);
  }
  return {};
}

Result<> merge_update(Json& pod, const PodSetUpdate& update) {
  SLUICE_TRY(merge_entries(pod, {"metadata", "labels"}, update.labels));
  SLUICE_TRY(merge_entries(pod, {"metadata", "annotations"}, update.annotations));
  SLUICE_TRY(merge_entries(pod, {"spec", "nodeSelector"}, update.node_selector));
  for (const Toleration& toleration : update.tolerations) {
    const Json added = toleration_json(toleration);
    List<Json>& all = pod.edit("spec").edit("tolerations").edit_items();
    if (std::ranges::find(all, added) == all.end()) all.push_back(added);
  }
  return {};
}

Result<> place_pods(Json& pod, const Text& pod_set, const View& view,
                    const Surroundings& surroundings) {
  const auto& status = view.unit->status_as<UnitStatus>();
  const PodSetAssignment* assigned = find_named(status.admission->pod_set_assignments, pod_set);
  for (const Label& pair : assigned != nullptr ? assigned->flavors : Labels()) {
    const Key key{Kind::ResourceFlavor, {}, pair.value};
    const ObjectPtr flavor = surroundings.find ? surroundings.find(key) : nullptr;
    if (!flavor) return not_found(key);
    const auto& spec = flavor->spec_as<FlavorSpec>();
    SLUICE_TRY(
        merge_update(pod, {.node_selector = spec.node_labels, .tolerations = spec.tolerations}));
  }
  for (const CheckState& check : status.admission_checks) {
    if (const PodSetUpdate* update = find_named(check.pod_set_updates, pod_set)) {
      SLUICE_TRY(merge_update(pod, *update));
    }
  }
  const auto label = [&](std::string_view key, const Text& value) {
    if (syntax::label_value.allows(value)) put_label(pod, key, value);  // A name may be too long.
  };
  label(names::pod_set, pod_set);
  label(names::local_queue, view.unit->spec_as<UnitSpec>().queue_name);
  label(names::cluster_queue, status.admission->cluster_queue);
  put_annotation(pod, names::unit_name, view.unit->key().name);
  if (view.subject.is_pod()) return {};
  label(names::job_uid, view.subject.uid);
  put_annotation(pod, annotation::job_api_group, view.subject.group);
  put_annotation(pod, annotation::job_kind, view.subject.kind);
  put_annotation(pod, names::job_name, view.subject.name);
  return {};
}

std::vector<std::string_view> shrinking_fields(const Json& job) {
  if (annotation_of(job, names::completions_follow) != "true") return {"parallelism"};
  return {"parallelism", "completions"};
}

void stamp_job(Json& job, const Object& unit, const Json& record) {
  put_annotation(job, names::stamp, stamp_for(unit));
  put_annotation(job, names::restore, codec::to_string(record));
}

}  // namespace

Text stamp_for(const Object& unit) {
  return std::to_string(number(unit.status_as<UnitStatus>().epoch));
}

std::int32_t admitted_count(const Object& unit, const Text& pod_set) {
  const PodSet* asked = find_named(unit.spec_as<UnitSpec>().pod_sets, pod_set);
  if (asked == nullptr) return 0;
  const PodSetAssignment* assigned =
      find_named(unit.status_as<UnitStatus>().admission->pod_set_assignments, pod_set);
  // An assignment also leaves out reclaimable pods, which the job's own counts still include.
  if (!asked->min_count || assigned == nullptr) return asked->count;
  return assigned->count.value_or(asked->count);
}

Result<Json> started_job(const View& view, const Surroundings& surroundings) {
  const Result<std::vector<JobPodSet>> sets = manifests::pod_sets_of(*view.kind, view.job);
  SLUICE_TRY(sets);
  Json job = view.job;
  Json record = Json::object();
  for (const JobPodSet& set : *sets) {
    // The operator's own template would get neither the flavor nor the labels.
    if (set.is_implied) manifests::edit_at(job, set.path) = set.pod_template;
    record.edit("podSets").set(
        set.name, set.is_implied ? Json::string(implied) : record_of_template(set.pod_template));
    SLUICE_TRY(place_pods(manifests::edit_at(job, set.path), set.name, view, surroundings));
    const std::int32_t count = admitted_count(*view.unit, set.name);
    if (view.kind->special != manifests::KindRow::Special::BatchJob || count >= set.count) continue;
    for (const std::string_view field : shrinking_fields(job)) {
      record.set(field, job["spec"][field]);
      job.edit("spec").set(field, Json::integer(count));
    }
  }
  stamp_job(job, *view.unit, record);
  manifests::edit_at(job, view.kind->suspend) = Json::boolean(false);
  return job;
}

Result<Json> started_pod(const View& view, const Surroundings& surroundings, const Json& pod,
                         const Text& pod_set) {
  Json started = pod;
  SLUICE_TRY(place_pods(started, pod_set, view, surroundings));
  remove_gate(started);
  put_annotation(started, names::stamp, stamp_for(*view.unit));
  if (view.subject.is_pod()) {
    put_annotation(started, names::role_hash, pod_set);
    add_pod_finalizer(started);
  }
  return started;
}

Json adopted_job(const View& view) {
  Json job = view.job;
  Json record = Json::object();
  for (const PodSet& set : view.unit->spec_as<UnitSpec>().pod_sets) {
    Json was = record_of_template(codec::parse_json(set.pod.json).value_or(Json()));
    // Kueue leaves these out of a unit, and a Job must keep them.
    for (const Json::Member& label : job["spec"]["template"]["metadata"]["labels"].members()) {
      const std::string_view key = label.name;
      if (key.ends_with("controller-uid") || key.ends_with("job-name")) {
        was.edit("labels").set(key, label.value);
      }
    }
    record.edit("podSets").set(set.name, std::move(was));
    if (!set.min_count) continue;
    for (const std::string_view field : shrinking_fields(job)) {
      record.set(field, Json::integer(set.count));
    }
  }
  stamp_job(job, *view.unit, record);
  return job;
}

Json restored_job(const manifests::KindRow& kind, const Json& job) {
  if (annotation_of(job, names::stamp).empty()) return job;
  const Json record = codec::parse_json(annotation_of(job, names::restore)).value_or(Json());
  Json restored = job;
  for (const JobPodSet& set :
       manifests::pod_sets_of(kind, job).value_or(std::vector<JobPodSet>())) {
    const Json& was = record["podSets"][set.name];
    if (was.text() == implied && set.path == manifests::ray_submitter_path) {
      const std::size_t dot = set.path.rfind('.');
      manifests::edit_at(restored, set.path.substr(0, dot)).take(set.path.substr(dot + 1));
    }
    if (set.is_implied || !was.is_object()) continue;
    for (const TemplateField& field : started_fields) {
      Json& part = manifests::edit_at(restored, set.path).edit(field.part);
      part.edit_members();
      if (was[field.name].is_null()) {
        part.take(field.name);
      } else {
        part.set(field.name, was[field.name]);
      }
    }
  }
  for (const std::string_view field : shrinking_fields(job)) {
    if (kind.special == manifests::KindRow::Special::BatchJob && record[field].is_number()) {
      restored.edit("spec").set(field, record[field]);
    }
  }
  drop_annotation(restored, names::stamp);
  drop_annotation(restored, names::restore);
  return restored;
}

}  // namespace sluice::gate
