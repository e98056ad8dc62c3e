#include "storage/codec/json/pod_template.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <initializer_list>

#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "engine/quota/requests.h"
#include "storage/codec/json/fields.h"
#include "storage/codec/json/kubernetes_types.h"

namespace sluice::codec {
namespace {

// What is left below a pod set in a list of objects.
constexpr std::size_t template_depth_max = limits::json_depth_max - 8;
constexpr std::string_view no_claims = "sluice does not support dynamic resource allocation";

// ---- Reading what admission needs. Each function reports paths from the value that it is given.

// Calls `read` with the member, unless that is absent or null.
template <class Read>
Result<> within(const Json& owner, std::string_view name, Json::Type type, Read read) {
  const Json& member = owner[name];
  if (member.is_null()) return {};
  if (member.type() != type) {
    return invalid(
        std::string(name),
        fmt::format("must be {}, not {}", type == Json::Type::Array ? "a list" : "an object",
                    describe(member)));
  }
  const Result<> result = read(member);
  return result ? result : inside(name, result.error());
}

template <class Read>
Result<> in_object(const Json& owner, std::string_view name, Read read) {
  return within(owner, name, Json::Type::Object, read);
}

template <class Read>
Result<> in_each(const Json& owner, std::string_view name, Read read) {
  return within(owner, name, Json::Type::Array, [&](const Json& list) -> Result<> {
    for (const Json& item : list.items()) {
      const Result<> result =
          item.is_object() ? read(item)
                           : invalid("", fmt::format("must be an object, not {}", describe(item)));
      if (!result) return inside(fmt::format("[{}]", &item - list.items().begin()), result.error());
    }
    return {};
  });
}

template <class T>
Result<> read_described(const Json& owner, std::string_view name, T& value) {
  const ReadOptions options{.unknown_fields = UnknownFields::Ignore};
  Result<> result = FieldReader(options).read_field(name, owner[name], value);
  if (!result) result.error().code = Code::Invalid;
  return result;
}

tl::unexpected<Error> bad_entry(std::string_view map, std::string_view key, std::string message) {
  FieldPath path;
  path.push(map);
  path.push_key(key);
  return invalid(path.str(), std::move(message));
}

Result<> check_name(std::string_view map, std::string_view key, const Syntax& syntax) {
  if (syntax.allows(key)) return {};
  return bad_entry(map, key, fmt::format("the name must be {}", syntax.rule));
}

Result<> read_resource_map(const Json& owner, std::string_view name, Decimals& resources) {
  SLUICE_TRY(read_described(owner, name, resources));
  for (const ResourceDecimal& resource : resources) {
    SLUICE_TRY(check_name(name, resource.name, syntax::qualified_name));
    if (resource.value.nanos < 0) return bad_entry(name, resource.name, "must be 0 or more");
    if (resource.name == "pods") {
      return bad_entry(name, resource.name, "cannot be requested; pods are counted by the pod set");
    }
  }
  return {};
}

Result<> read_resources(const Json& owner, ResourceBlock& block) {
  return in_object(owner, "resources", [&](const Json& resources) -> Result<> {
    if (!resources["claims"].items().empty()) return invalid("claims", std::string(no_claims));
    SLUICE_TRY(read_resource_map(resources, "requests", block.requests));
    return read_resource_map(resources, "limits", block.limits);
  });
}

Result<> read_pod_resources(const Json& spec, PodResources& pod) {
  if (!spec["resourceClaims"].items().empty()) {
    return invalid("resourceClaims", std::string(no_claims));
  }
  SLUICE_TRY(in_each(spec, "containers", [&](const Json& container) {
    return read_resources(container, pod.containers.emplace_back());
  }));
  SLUICE_TRY(in_each(spec, "initContainers", [&](const Json& container) {
    pod.init_containers.push_back({.is_sidecar = container["restartPolicy"].text() == "Always"});
    return read_resources(container, pod.init_containers.back().resources);
  }));
  SLUICE_TRY(read_resources(spec, pod.pod_level));
  return read_resource_map(spec, "overhead", pod.overhead);
}

constexpr std::string_view required_terms = "requiredDuringSchedulingIgnoredDuringExecution";

Result<> read_placement(const Json& spec, Placement& placement) {
  SLUICE_TRY(read_described(spec, "nodeSelector", placement.node_selector));
  SLUICE_TRY(read_described(spec, "tolerations", placement.tolerations));
  // The template's own text keeps the spelling, and placements that mean the same must be equal.
  for (Toleration& toleration : placement.tolerations.edit()) toleration.omits_operator = false;
  const auto read_term = [&](const Json& term) {
    return read_described(term, "matchExpressions",
                          placement.required_affinity.push_back({}).match_expressions);
  };
  return in_object(spec, "affinity", [&](const Json& affinity) {
    return in_object(affinity, "nodeAffinity", [&](const Json& node) {
      return in_object(node, required_terms, [&](const Json& required) {
        return in_each(required, "nodeSelectorTerms", read_term);
      });
    });
  });
}

Result<> check_pod_metadata(const Json& metadata) {
  Labels labels;
  Labels annotations;
  SLUICE_TRY(read_described(metadata, "labels", labels));
  SLUICE_TRY(read_described(metadata, "annotations", annotations));
  for (const Label& label : labels) {
    SLUICE_TRY(check_name("labels", label.name, syntax::qualified_name));
    if (!syntax::label_value.allows(label.value)) {
      return bad_entry("labels", label.name, fmt::format("must be {}", syntax::label_value.rule));
    }
  }
  for (const Label& annotation : annotations) {
    SLUICE_TRY(check_name("annotations", annotation.name, syntax::annotation_key));
  }
  return {};
}

std::size_t depth_of(const Json& value) {
  std::size_t inner = 0;
  for (const Json& item : value.items()) inner = std::max(inner, depth_of(item));
  for (const auto& member : value.members()) inner = std::max(inner, depth_of(member.value));
  return inner + 1;
}

// ---- The fingerprint

bool is_one_of(const Text& name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name.view()) != names.end();
}

Json canonical_quantity(const Json& value) {
  const auto number = parse_decimal(value.text());
  return number ? Json::string(format_decimal("", *number)) : value;
}

// Without what a round trip through Go's types changes. Null if nothing is left.
Json canonical(const Text& name, const Json& value) {
  if (is_one_of(name, {"sizeLimit", "divisor"})) {
    Json quantity = canonical_quantity(value);
    return quantity.text() == "0" ? Json() : quantity;
  }
  if (value.is_array()) {
    List<Json> items;
    for (const Json& item : value.items()) items.push_back(canonical({}, item));
    return items.empty() ? Json() : Json::array(std::move(items));
  }
  if (!value.is_object()) {
    const bool is_zero =
        value.text().empty() || value.to_integer() == 0 || (value.is_bool() && !value.is_true());
    return is_zero ? Json() : value;
  }
  // In a map, an empty value differs from none.
  const bool has_quantities = is_one_of(name, {"requests", "limits", "overhead"});
  const bool has_labels = is_one_of(name, {"labels", "annotations", "nodeSelector", "matchLabels"});
  List<Json::Member> members;
  for (const Json::Member& member : value.members()) {
    Json kept = member.value;
    if (has_quantities) {
      kept = canonical_quantity(kept);
    } else if (!has_labels) {
      kept = canonical(member.name, kept);
    }
    if (!kept.is_null()) members.push_back({member.name, std::move(kept)});
  }
  return members.empty() ? Json() : Json::object(std::move(members));
}

bool is_faultless(const Json& document) {
  return !check_kubernetes_type("PodTemplateSpec", document).changed &&
         document["metadata"]["annotations"].find(stored_template_annotation) == nullptr;
}

Result<PodTemplate> derive_afresh(const Json& document, Text text) {
  if (!document.is_object()) {
    return invalid("", fmt::format("must be an object, not {}", describe(document)));
  }
  if (depth_of(document) > template_depth_max) {
    return invalid("", fmt::format("is nested more than {} deep", template_depth_max));
  }
  PodResources resources;
  Placement placement;
  SLUICE_TRY(in_object(document, "metadata", check_pod_metadata));
  SLUICE_TRY(in_object(document, "spec",
                       [&](const Json& spec) { return read_pod_resources(spec, resources); }));
  SLUICE_TRY(in_object(document, "spec",
                       [&](const Json& spec) { return read_placement(spec, placement); }));
  return PodTemplate{
      .json = std::move(text),
      .requests = pod_requests(resources),
      .placement = placement == Placement() ? Box<Placement>() : Box(std::move(placement)),
      .fingerprint = hash_of(canonical({}, document)),
      .request_above_limit = has_request_above_limit(resources),
      .checked = is_faultless(document)};
}

class RecentTemplates {
 public:
  static RecentTemplates& of_this_thread() {
    thread_local RecentTemplates recent;
    return recent;
  }

  const PodTemplate* with_text(std::string_view text) const {
    const auto* found = std::ranges::find_if(
        entries_, [&](const CachedTemplate& entry) { return entry.pod.json == text; });
    return found == entries_.end() ? nullptr : &found->pod;
  }

  const PodTemplate* written_for(const PodTemplate& sent) const {
    const auto* found = std::ranges::find_if(entries_, [&](const CachedTemplate& entry) {
      return entry.was_written && entry.pod.requests == sent.requests &&
             entry.pod.placement == sent.placement;
    });
    return found == entries_.end() ? nullptr : &found->pod;
  }

  Result<PodTemplate> derive(const Json& document, std::string_view text, bool was_written) {
    Result<PodTemplate> pod = derive_afresh(document, text);
    if (pod && text.size() <= text_bytes_max) {
      entries_[next_++ % entries_.size()] = {*pod, was_written};
    }
    return pod;
  }

 private:
  static constexpr std::size_t text_bytes_max = 64 * limits::kib;

  struct CachedTemplate {
    PodTemplate pod;
    bool was_written = false;  // By template_for.
  };
  std::array<CachedTemplate, 16> entries_;
  std::size_t next_ = 0;
};

Result<PodTemplate> completed(const PodTemplate& sent) {
  RecentTemplates& recent = RecentTemplates::of_this_thread();
  if (sent.json.empty()) {
    if (const PodTemplate* known = recent.written_for(sent)) return *known;
    const Json document = template_for(sent.requests, sent.placement.get());
    return recent.derive(document, to_string(document), true);
  }
  if (const PodTemplate* known = recent.with_text(sent.json)) return *known;
  const Result<Json> document = parse_json(sent.json);
  if (!document) return invalid("", document.error().message);
  return derive_template(*document);
}

Json holding(std::string_view name, Json value) { return Json::object({{name, std::move(value)}}); }

}  // namespace

Result<PodTemplate> derive_template(const Json& pod_template) {
  RecentTemplates& recent = RecentTemplates::of_this_thread();
  const std::string text = to_string(pod_template);
  if (const PodTemplate* known = recent.with_text(text)) return *known;
  return recent.derive(pod_template, text, false);
}

Json template_for(const Decimals& requests, const Placement* placement) {
  Json container = holding("name", Json::string("main"));
  if (!requests.empty()) container.set("resources", holding("requests", json_of(requests)));
  Json spec = holding("containers", Json::array({container}));
  if (placement == nullptr) return holding("spec", spec);
  if (!placement->node_selector.empty())
    spec.set("nodeSelector", json_of(placement->node_selector));
  if (!placement->tolerations.empty()) spec.set("tolerations", json_of(placement->tolerations));
  for (const AffinityTerm& term : placement->required_affinity) {
    spec.edit("affinity")
        .edit("nodeAffinity")
        .edit(required_terms)
        .edit("nodeSelectorTerms")
        .edit_items()
        .push_back(holding("matchExpressions", json_of(term.match_expressions)));
  }
  return holding("spec", spec);
}

Result<> complete_templates(Definition& definition) {
  auto* spec = std::get_if<UnitSpec>(&definition.spec);
  if (spec == nullptr) return {};
  for (PodSet& pod_set : spec->pod_sets.edit()) {
    Result<PodTemplate> pod = completed(pod_set.pod);
    if (!pod) {
      return inside(fmt::format("spec.podSets[{}].template", &pod_set - spec->pod_sets.begin()),
                    pod.error());
    }
    pod_set.pod = std::move(*pod);
  }
  return {};
}

}  // namespace sluice::codec
