#include "storage/codec/json/template_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "storage/codec/json/fields.h"
#include "storage/codec/json/kubernetes_types.h"
#include "storage/codec/json/pod_template.h"

namespace sluice::codec {
namespace {

constexpr std::string_view template_type = "PodTemplateSpec";

bool needs_check(const PodSet& pod_set) {
  return !pod_set.pod.checked && !pod_set.pod.json.empty();
}

Json document_of(const PodTemplate& pod) { return parse_json(pod.json).value_or(Json()); }

// Nothing if Go decodes it as it is.
std::optional<Json> decodable(const PodTemplate& stored) {
  TypeCheck check = check_kubernetes_type(template_type, document_of(stored),
                                          {.lenient_scalars = true, .keep_unknown = true});
  if (!check.changed) return std::nullopt;
  check.pruned.edit("metadata")
      .edit("annotations")
      .set(stored_template_annotation, Json::string(stored.json));
  return std::move(check.pruned);
}

bool has_fingerprint_of(const PodTemplate& sent, const Json& document) {
  const Result<PodTemplate> derived = derive_template(document);
  return derived && derived->fingerprint == sent.fingerprint;
}

// The stored template, if the client only sent it back: as it is stored, or as it was served.
const PodTemplate* sent_back(const PodSet& sent, const Object& unit) {
  const PodSet* before = find_named(unit.spec_as<UnitSpec>().pod_sets, sent.name);
  if (before == nullptr || !needs_check(*before)) return nullptr;
  const PodTemplate& stored = before->pod;
  if (sent.pod.fingerprint == stored.fingerprint) return sent.pod.checked ? nullptr : &stored;
  const std::optional<Json> served = decodable(stored);
  if (served && has_fingerprint_of(sent.pod, *served)) return &stored;
  // A typed client drops unknown fields. So may a person, as long as the template can change.
  if (!served && !unit.status_as<UnitStatus>().admission) return nullptr;
  const Json known =
      check_kubernetes_type(template_type, served.value_or(document_of(stored))).pruned;
  return has_fingerprint_of(sent.pod, known) ? &stored : nullptr;
}

void append_faults(FieldFaults& all, const FieldFaults& more) {
  for (const auto list :
       {&FieldFaults::wrong_types, &FieldFaults::unknown, &FieldFaults::unknown_with_requests}) {
    (all.*list).insert((all.*list).end(), (more.*list).begin(), (more.*list).end());
    (all.*list).resize(std::min((all.*list).size(), field_faults_max));
  }
}

}  // namespace

Result<> check_templates(Definition& definition, const ReadOptions& options) {
  auto* spec = std::get_if<UnitSpec>(&definition.spec);
  if (spec == nullptr) return {};
  const bool was_read_before = definition.metadata.uid != Uid{};
  if (!was_read_before && std::ranges::none_of(spec->pod_sets, needs_check)) return {};
  const ObjectPtr stored = options.find_stored ? options.find_stored(definition.key) : ObjectPtr();
  FieldFaults faults;
  for (PodSet& pod_set : spec->pod_sets.edit()) {
    if (const PodTemplate* same = stored ? sent_back(pod_set, *stored) : nullptr) {
      pod_set.pod = *same;
      continue;
    }
    if (!needs_check(pod_set)) continue;
    const std::string path =
        fmt::format("spec.podSets[{}].template", &pod_set - spec->pod_sets.begin());
    TypeCheck check =
        check_kubernetes_type(template_type, document_of(pod_set.pod),
                              {.path = path, .lenient_scalars = options.lenient_scalars});
    append_faults(faults, check.faults);
    if (check.pruned["metadata"]["annotations"].find(stored_template_annotation) != nullptr) {
      check.pruned.edit("metadata").edit("annotations").take(stored_template_annotation);
    }
    Result<PodTemplate> pod = derive_template(check.pruned);
    if (!pod) return inside(path, pod.error());
    pod_set.pod = std::move(*pod);
  }
  return judge_faults(faults, options.unknown_fields, options.warnings);
}

std::optional<Object> with_decodable_templates(const Object& object) {
  const auto* spec = std::get_if<UnitSpec>(&object.definition->spec);
  if (spec == nullptr) return std::nullopt;
  std::optional<Object> copy;
  for (std::size_t i = 0; i < spec->pod_sets.size(); ++i) {
    if (!needs_check(spec->pod_sets[i])) continue;
    const std::optional<Json> served = decodable(spec->pod_sets[i].pod);
    if (!served) continue;
    if (!copy) copy = object;
    std::get<UnitSpec>(copy->definition.edit().spec).pod_sets.edit()[i].pod.json =
        to_string(*served);
  }
  return copy;
}

}  // namespace sluice::codec
