// The way from an object to the rules of its kind, and the rules of the kinds that have few.

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/annotations.h"
#include "engine/validation/rules.h"

namespace sluice::validation {
namespace {

using validation::inspect_spec;

constexpr std::int32_t user_priority_max = 1'000'000'000;

// A misspelt resource would cap nothing.
void inspect_owner_cap(const Inspector& at, const Labels& annotations,
                       const ClusterQueueSpec& spec) {
  const Text* cap = find_label(annotations, annotation::owner_cap);
  if (cap == nullptr) return;
  for (const ResourceAmount& amount : parse_amounts(*cap).value_or(Amounts())) {
    const auto covers = [&](const ResourceGroup& group) {
      return std::ranges::count(group.covered_resources, amount.name) > 0;
    };
    if (std::ranges::any_of(spec.resource_groups, covers)) continue;
    at.entry(annotation::owner_cap)
        .refuse(fmt::format("names {}, for which the queue has no quota", quote(amount.name)));
  }
}

// Kubernetes keeps the prefix and the highest values for its own two classes.
void inspect_system_names(const Inspector& root, const Key& key, std::int32_t value) {
  if (!key.name.view().starts_with("system-")) {
    if (value > user_priority_max)
      root["value"].refuse(fmt::format("must be at most {}", user_priority_max));
    return;
  }
  root["metadata"]["name"].require(
      (key.name == "system-cluster-critical" && value == 2'000'000'000) ||
          (key.name == "system-node-critical" && value == 2'000'001'000),
      "may start with system- only for system-cluster-critical (value 2000000000) and "
      "system-node-critical (2000001000)");
}

void inspect_reference(const Inspector& at, const ObjectReference& reference) {
  at["kind"].text(reference.kind);
  at["namespace"].text(reference.ns);
  at["name"].text(reference.name);
  at["uid"].text(reference.uid);
  at["apiVersion"].text(reference.api_version);
  at["resourceVersion"].text(reference.resource_version);
  at["fieldPath"].text(reference.field_path);
}

void inspect_spec(const Inspector& at, const NamespaceSpec& spec) {
  at["finalizers"].each(spec.finalizers, [](const Inspector& item, const Text& finalizer) {
    item.shaped(finalizer, syntax::qualified_name);
  });
}

void inspect_spec(const Inspector& at, const LeaseSpec& spec) {
  if (spec.holder_identity) at["holderIdentity"].text(*spec.holder_identity);
  at["leaseDurationSeconds"].at_least(spec.lease_duration_seconds, 1);
  at["acquireTime"].time(spec.acquire_time);
  at["renewTime"].time(spec.renew_time);
  at["leaseTransitions"].at_least(spec.lease_transitions, 0);
  at["strategy"].shaped_if_set(spec.strategy, syntax::qualified_name);
  at["preferredHolder"].text(spec.preferred_holder);
}

void inspect_priority_class(const Inspector& root, const Key& key, const PriorityClassSpec& spec) {
  const Text& policy = spec.preemption_policy;
  if (key.kind == Kind::WorkloadPriorityClass) {
    constexpr const char* misplaced = "must be absent: only a PriorityClass has it";
    root["description"].text(spec.description, 2048);
    root["globalDefault"].require(!spec.global_default, misplaced);
    root["preemptionPolicy"].require(policy.empty(), misplaced);
    return;
  }
  inspect_system_names(root, key, spec.value);
  root["description"].text(spec.description);
  root["preemptionPolicy"].require(
      policy.empty() || policy == "PreemptLowerPriority" || policy == "Never",
      "must be PreemptLowerPriority or Never");
}

void inspect_spec(const Inspector& root, const EventSpec& event) {
  inspect_reference(root["involvedObject"], event.involved_object);
  if (event.related) inspect_reference(root["related"], *event.related);
  root["reason"].text(event.reason);
  root["message"].text(event.message);
  root["source"]["component"].text(event.source.component);
  root["source"]["host"].text(event.source.host);
  root["firstTimestamp"].time(event.first_timestamp);
  root["lastTimestamp"].time(event.last_timestamp);
  root["type"].text(event.type);
  root["eventTime"].time(event.event_time);
  if (event.series) root["series"]["lastObservedTime"].time(event.series->last_observed_time);
  root["action"].text(event.action);
  root["reportingComponent"].text(event.reporting_component);
  root["reportingInstance"].text(event.reporting_instance);
}

// Overloads by the alternative, so that one without rules does not compile.
struct SpecRules {
  const Inspector& at;     // Where the spec's fields are.
  const Inspector& whole;  // The spec itself.
  const Key& key;

  void operator()(const PriorityClassSpec& spec) const { inspect_priority_class(at, key, spec); }
  template <class T>
  void operator()(const Box<T>& spec) const {
    spec ? (*this)(*spec) : whole.refuse(of_another_kind);
  }
  template <class T>
  void operator()(const T& spec) const {
    inspect_spec(at, spec);
  }
};

struct StatusRules {
  const Inspector& at;
  const Object& object;

  void operator()(std::monostate /*none*/) const {}
  void operator()(const CheckStatus& /*only_conditions*/) const {}
  void operator()(const QueueStatus& status) const { inspect_status(at, status); }
  void operator()(const UnitStatus& status) const {
    inspect_status(at, object.spec_as<UnitSpec>(), status);
  }
  void operator()(const CohortStatus& status) const {
    inspect_share(at["fairSharing"], status.fair_sharing);
  }
};

}  // namespace

void inspect_any_spec(const Inspector& root, const Definition& definition) {
  const KindTraits& kind = traits_of(definition.key.kind);
  const Inspector spec = root["spec"];
  if (definition.spec.index() != kind.spec_index) return spec.refuse(of_another_kind);
  const Inspector& at = kind.spec_place == SpecPlace::TopLevel ? root : spec;
  std::visit(SpecRules{at, spec, definition.key}, definition.spec);
  if (const auto* queue = std::get_if<ClusterQueueSpec>(&definition.spec)) {
    inspect_owner_cap(root["metadata"]["annotations"], definition.metadata.annotations, *queue);
  }
}

void inspect_any_status(const Inspector& at, const Object& object) {
  if (object.status.index() != traits_of(object.kind()).status_index) {
    return at.refuse(of_another_kind);
  }
  inspect_conditions(at["conditions"], conditions_of(object));
  std::visit(StatusRules{at, object}, object.status);
}

void inspect_fixed_fields(const Inspector& root, const Object& before, const Object& after) {
  const auto fixed = [&]<class Owner, class T>(const Inspector& at, T Owner::*member) {
    at.require(before.spec_as<Owner>().*member == after.spec_as<Owner>().*member,
               "cannot change; delete the object and create it again");
  };
  if (before.kind() == Kind::Unit) {
    fixed(root["spec"]["start"], &UnitSpec::start);
  } else if (before.kind() == Kind::LocalQueue) {
    fixed(root["spec"]["clusterQueue"], &LocalQueueSpec::cluster_queue);
  } else if (before.kind() == Kind::AdmissionCheck) {
    fixed(root["spec"]["controllerName"], &CheckSpec::controller_name);
  } else if (before.kind() == Kind::PriorityClass) {
    fixed(root["value"], &PriorityClassSpec::value);
  }
}

}  // namespace sluice::validation
