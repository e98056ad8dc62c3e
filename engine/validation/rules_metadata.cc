#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/model/annotations.h"
#include "engine/validation/rules.h"

namespace sluice::validation {
namespace {

struct OwnAnnotation {
  std::string_view name;
  Kind kind;
};
constexpr std::array<OwnAnnotation, 18> own_annotations{{
    {annotation::admission, Kind::ClusterQueue},
    {annotation::release_deadline, Kind::ClusterQueue},
    {annotation::minimum_run_time, Kind::ClusterQueue},
    {annotation::backfill, Kind::ClusterQueue},
    {annotation::backfill, Kind::Cohort},
    {annotation::owner_turns, Kind::ClusterQueue},
    {annotation::owner_cap, Kind::ClusterQueue},
    {annotation::max_grace, Kind::ClusterQueue},
    {annotation::default_request, Kind::ClusterQueue},
    {annotation::default_time_limit, Kind::ClusterQueue},
    {annotation::job_kind, Kind::Unit},
    {annotation::job_api_group, Kind::Unit},
    {annotation::pod_group, Kind::Unit},
    {annotation::default_class, Kind::Unit},
    {annotation::expected_duration, Kind::Unit},
    {annotation::command, Kind::Unit},
    {annotation::array, Kind::Unit},
    {annotation::array_limit, Kind::Unit},
}};

struct UnsupportedAnnotation {
  std::string_view name;
  std::string_view feature;
};
constexpr std::array<UnsupportedAnnotation, 3> unsupported_annotations{{
    {"kueue.x-k8s.io/elastic-job", "elastic jobs"},
    {"kueue.x-k8s.io/workload-slice-replacement-for", "elastic jobs"},
    {"kueue.x-k8s.io/workload-allowed-resource-flavors", "concurrent admission"},
}};

// Sorted.
std::vector<std::string_view> gates_of(const Metadata& metadata) {
  std::vector<std::string_view> gates;
  const Text* value = find_label(metadata.annotations, annotation::gated_by);
  if (value == nullptr) return gates;
  for (std::string_view rest = *value; !rest.empty();) gates.push_back(trim(take_until(rest, ',')));
  std::ranges::sort(gates);
  return gates;
}

void inspect_gates(const Inspector& at, const Metadata& metadata) {
  const std::vector<std::string_view> gates = gates_of(metadata);
  for (std::size_t i = 0; i < gates.size() && !at.failed(); ++i) {
    if (!syntax::domain_path.allows(gates[i])) {
      at.refuse(fmt::format("the gate {} must be {}", quote(gates[i]), syntax::domain_path.rule));
    } else if (i > 0 && gates[i] == gates[i - 1]) {
      at.refuse(fmt::format("the gate {} must appear only once", quote(gates[i])));
    }
  }
}

// A misspelt one would otherwise be a setting that silently does nothing.
void refuse_unknown_annotation(const Inspector& at, Kind kind) {
  std::string known;
  for (const OwnAnnotation& own : own_annotations) {
    if (own.kind == kind) known += fmt::format("{}{}", known.empty() ? "" : ", ", own.name);
  }
  at.refuse(fmt::format("is not among sluice's annotations for a {}: {}", info(kind).name,
                        known.empty() ? "there are none" : known));
}

void inspect_own_annotation(const Inspector& at, Kind kind, const Label& label) {
  const auto is_it = [&](const OwnAnnotation& own) {
    return label.name == own.name && kind == own.kind;
  };
  if (std::ranges::none_of(own_annotations, is_it)) {
    refuse_unknown_annotation(at, kind);
  } else if (label.name == annotation::backfill) {
    at.require(
        label.value == annotation::backfill_arrival || label.value == annotation::backfill_shortest,
        R"(must be "arrival", "shortest", or absent)");
  } else if (label.name == annotation::admission) {
    at.require(label.value == annotation::admission_external, R"(must be "external", or absent)");
  } else if (label.name == annotation::job_kind || label.name == annotation::job_api_group ||
             label.name == annotation::default_class) {
    at.required_text(label.value, name_bytes_max);
  } else if (label.name == annotation::pod_group) {
    at.required_text(label.value);
  } else if (label.name == annotation::command || label.name == annotation::array) {
    at.shaped(label.value, syntax::subdomain);
  } else if (label.name == annotation::array_limit) {
    at.require(parse_integer(label.value).value_or(0) > 0, "must be a whole number, 1 or more");
  } else if (label.name == annotation::owner_cap || label.name == annotation::default_request) {
    at.require(parse_amounts(label.value).has_value(), "must be amounts such as cpu=2,memory=8Gi");
  } else if (const std::optional<Duration> time = parse_duration(label.value); !time) {
    at.refuse(quote(label.value) + " must be a duration such as 30s or 1h30m");
  } else if (label.name == annotation::owner_turns ||
             label.name == annotation::default_time_limit) {
    at.positive_duration(*time);
  }
}

void inspect_meaningful_annotations(const Inspector& at, Kind kind, const Metadata& metadata) {
  for (const Label& label : metadata.annotations) {
    if (at.failed()) return;
    const Inspector entry = at.entry(label.name);
    if (label.name.view().starts_with("sluice/")) inspect_own_annotation(entry, kind, label);
    if (kind != Kind::Unit) continue;
    if (label.name == annotation::gated_by) inspect_gates(entry, metadata);
    for (const UnsupportedAnnotation& unsupported : unsupported_annotations) {
      if (label.name != unsupported.name) continue;
      entry.refuse(fmt::format("must be absent: sluice does not support {}", unsupported.feature));
    }
  }
}

void inspect_key(const Inspector& at, const Key& key) {
  if (key.kind == Kind::Settings) {
    at["name"].require(key.name == settings_name, R"(must be "settings")");
  } else if (key.kind == Kind::Namespace) {
    at["name"].shaped(key.name, syntax::dns_label);
  } else {
    at["name"].shaped(key.name, key.kind == Kind::Event ? syntax::path_segment : syntax::subdomain);
  }
  if (info(key.kind).namespaced) {
    at["namespace"].shaped(key.ns, syntax::dns_label);
  } else {
    at["namespace"].require(key.ns.empty(), "must be absent: this kind is not in a namespace");
  }
}

void inspect_owners(const Inspector& at, const List<OwnerReference>& owners) {
  int controllers = 0;
  at.each(owners, [&](const Inspector& item, const OwnerReference& owner) {
    item["apiVersion"].required_text(owner.api_version);
    item["kind"].required_text(owner.kind);
    item["name"].required_text(owner.name);
    item["uid"].required_text(owner.uid);
    if (owner.controller.value_or(false)) ++controllers;
    item["controller"].require(controllers <= 1, "may be true for one owner only");
  });
}

void refuse_new_finalizers(const Inspector& at, const List<Text>& before, const List<Text>& after) {
  std::vector<std::string_view> known(before.begin(), before.end());
  std::ranges::sort(known);
  at.each(after, [&](const Inspector& item, const Text& finalizer) {
    item.require(std::ranges::binary_search(known, finalizer.view()),
                 "cannot be added while the object is being deleted");
  });
}

}  // namespace

void inspect_labels(const Inspector& at, const Labels& labels) {
  at.each_entry(labels, syntax::qualified_name, [](const Inspector& entry, const Label& label) {
    entry.shaped(label.value, syntax::label_value);
  });
}

void inspect_annotations(const Inspector& at, const Labels& annotations) {
  at.each_entry(annotations, syntax::annotation_key,
                [](const Inspector& entry, const Label& label) { entry.text(label.value); });
}

void inspect_managers(const Inspector& at, const List<FieldManager>& managers) {
  at.each(managers, [](const Inspector& item, const FieldManager& manager) {
    item["manager"].text(manager.name);
    for (const ManagedField& field : manager.fields) item["fields"].text(field.path);
  });
}

void inspect_metadata(const Inspector& at, const Key& key, const Metadata& metadata) {
  inspect_key(at, key);
  at["generateName"].text(metadata.generate_name, name_bytes_max);
  inspect_labels(at["labels"], metadata.labels);
  inspect_annotations(at["annotations"], metadata.annotations);
  inspect_meaningful_annotations(at["annotations"], key.kind, metadata);
  at["finalizers"].each(metadata.finalizers, [](const Inspector& item, const Text& finalizer) {
    item.shaped(finalizer, syntax::qualified_name);
  });
  inspect_owners(at["ownerReferences"], metadata.owner_references);
  inspect_managers(at["managedFields"], metadata.managers);
}

void inspect_metadata_update(const Inspector& at, const Object& before, const Object& after) {
  if (before.metadata().deletion_time) {
    refuse_new_finalizers(at["finalizers"], before.metadata().finalizers,
                          after.metadata().finalizers);
  }
  if (before.kind() != Kind::Unit) return;
  const auto command_of = [](const Object& unit) {
    const Text* command = find_label(unit.metadata().annotations, annotation::command);
    return command != nullptr ? *command : Text();
  };
  at["annotations"]
      .entry(annotation::command)
      .require(command_of(before) == command_of(after), "cannot change");
  at["annotations"]
      .entry(annotation::gated_by)
      .require(std::ranges::includes(gates_of(before.metadata()), gates_of(after.metadata())),
               "gates are set when a unit is created, and can only be removed afterwards");
}

}  // namespace sluice::validation
