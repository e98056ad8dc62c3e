#include <fmt/core.h>

#include <type_traits>

#include "engine/model/limits.h"
#include "engine/validation/rules.h"
#include "engine/validation/validation.h"

namespace sluice {
namespace {

// The bytes that a value holds outside its own struct: its text and the elements of its lists.
// Members of a class may call those declared after them.
struct Weight {
  template <class... T>
  static std::size_t sum(const T&... values) {
    return (of(values) + ...);
  }
  template <class T>
  static std::size_t of(const List<T>& list) {
    std::size_t bytes = list.size() * sizeof(T);
    if constexpr (!std::is_enum_v<T>) {
      for (const T& element : list) bytes += of(element);
    }
    return bytes;
  }
  template <class T>
  static std::size_t of(const Box<T>& box) {
    return box ? sizeof(T) + of(*box) : 0;
  }
  template <class T>
  static std::size_t of(const std::optional<T>& value) {
    return value ? of(*value) : 0;
  }
  template <class... T>
  static std::size_t of(const std::variant<T...>& value) {
    return std::visit([](const auto& held) { return of(held); }, value);
  }

  static std::size_t of(std::monostate /*none*/) { return 0; }
  static std::size_t of(const Text& v) { return v.size(); }
  static std::size_t of(const Label& v) { return sum(v.name, v.value); }
  static std::size_t of(const Requirement& v) { return sum(v.key, v.values); }
  static std::size_t of(const LabelSelector& v) { return sum(v.match_labels, v.match_expressions); }
  static std::size_t of(const Quantity& v) { return of(v.text); }
  static std::size_t of(const ResourceAmount& v) { return of(v.name); }
  static std::size_t of(const ResourceDecimal& v) { return of(v.name); }
  static std::size_t of(const ResourceQuantity& v) { return sum(v.name, v.quantity); }
  static std::size_t of(const Condition& v) { return sum(v.type, v.reason, v.message); }

  static std::size_t of(const OwnerReference& v) {
    return sum(v.api_version, v.kind, v.name, v.uid);
  }
  static std::size_t of(const ManagedField& v) { return of(v.path); }
  static std::size_t of(const FieldManager& v) { return sum(v.name, v.fields); }
  static std::size_t of(const Metadata& v) {
    return sum(v.generate_name, v.labels, v.annotations, v.finalizers, v.owner_references,
               v.managers);
  }
  static std::size_t of(const Definition& v) {
    return sum(v.key.ns, v.key.name, v.metadata, v.spec);
  }

  static std::size_t of(const Taint& v) { return sum(v.key, v.value); }
  static std::size_t of(const Toleration& v) { return sum(v.key, v.value); }
  static std::size_t of(const AffinityTerm& v) { return of(v.match_expressions); }
  static std::size_t of(const Placement& v) {
    return sum(v.node_selector, v.required_affinity, v.tolerations);
  }
  static std::size_t of(const TopologyRequest& v) {
    return sum(v.pod_index_label, v.sub_group_index_label);
  }
  static std::size_t of(const PodSet& v) {
    return sum(v.name, v.pod.json, v.pod.requests, v.pod.placement, v.topology_request);
  }
  static std::size_t of(const PriorityClassRef& v) { return of(v.name); }
  static std::size_t of(const UnitSpec& v) {
    return sum(v.pod_sets, v.queue_name, v.priority_class_ref, v.payload);
  }

  // A claim and a hold are the engine's, and come out of its room.
  static std::size_t of(const PodSetAssignment& v) {
    return sum(v.name, v.flavors, v.resource_usage);
  }
  static std::size_t of(const Admission& v) { return sum(v.cluster_queue, v.pod_set_assignments); }
  static std::size_t of(const PodSetUpdate& v) {
    return sum(v.name, v.labels, v.annotations, v.node_selector, v.tolerations);
  }
  static std::size_t of(const CheckState& v) { return sum(v.name, v.message, v.pod_set_updates); }
  static std::size_t of(const ReclaimablePods& v) { return of(v.name); }
  static std::size_t of(const PodSetRequest& v) { return sum(v.name, v.resources); }
  static std::size_t of(const EvictionCount& v) { return sum(v.reason, v.underlying_cause); }
  static std::size_t of(const UnitStatus& v) {
    return sum(v.conditions, v.admission, v.admission_checks, v.reclaimable_pods,
               v.resource_requests, v.evictions);
  }

  static std::size_t of(const FlavorSpec& v) {
    return sum(v.node_labels, v.node_taints, v.tolerations);
  }
  static std::size_t of(const CheckParameters& v) { return sum(v.api_group, v.kind, v.name); }
  static std::size_t of(const CheckSpec& v) { return sum(v.controller_name, v.parameters); }
  static std::size_t of(const CheckStatus& v) { return of(v.conditions); }
  static std::size_t of(const ResourceQuota& v) {
    return sum(v.name, v.nominal_quota, v.borrowing_limit, v.lending_limit);
  }
  static std::size_t of(const FlavorQuotas& v) { return sum(v.name, v.resources); }
  static std::size_t of(const ResourceGroup& v) { return sum(v.covered_resources, v.flavors); }
  static std::size_t of(const FairSharing& v) { return of(v.weight); }
  static std::size_t of(const CohortSpec& v) {
    return sum(v.parent_name, v.resource_groups, v.fair_sharing);
  }
  static std::size_t of(const CheckRule& v) { return sum(v.name, v.on_flavors); }
  static std::size_t of(const CheckStrategy& v) { return of(v.admission_checks); }
  static std::size_t of(const ClusterQueueSpec& v) {
    return sum(v.resource_groups, v.cohort_name, v.namespace_selector, v.admission_checks_strategy,
               v.fair_sharing);
  }
  static std::size_t of(const LocalQueueSpec& v) { return sum(v.cluster_queue, v.fair_sharing); }
  static std::size_t of(const ResourceUsage& v) { return of(v.name); }
  static std::size_t of(const FlavorUsage& v) { return sum(v.name, v.resources); }
  static std::size_t of(const Consumption& v) { return of(v.consumed_resources); }
  static std::size_t of(const FairSharingStatus& v) { return of(v.admission_fair_sharing_status); }
  static std::size_t of(const QueueStatus& v) {
    return sum(v.conditions, v.flavors_reservation, v.flavors_usage, v.fair_sharing);
  }
  static std::size_t of(const CohortStatus& v) { return of(v.fair_sharing); }

  static std::size_t of(const NamespaceSpec& v) { return of(v.finalizers); }
  static std::size_t of(const PriorityClassSpec& v) {
    return sum(v.description, v.preemption_policy);
  }
  static std::size_t of(const LeaseSpec& v) {
    return sum(v.holder_identity, v.strategy, v.preferred_holder);
  }
  static std::size_t of(const ObjectReference& v) {
    return sum(v.kind, v.ns, v.name, v.uid, v.api_version, v.resource_version, v.field_path);
  }
  static std::size_t of(const EventSpec& v) {
    return sum(v.involved_object, v.reason, v.message, v.source.component, v.source.host, v.type,
               v.action, v.related, v.reporting_component, v.reporting_instance);
  }

  static std::size_t of(const FairSharingSettings& v) { return of(v.preemption_strategies); }
  static std::size_t of(const AdmissionFairSharingSettings& v) { return of(v.resource_weights); }
  static std::size_t of(const Transformation& v) { return sum(v.input, v.multiply_by, v.outputs); }
  static std::size_t of(const Settings& v) {
    return sum(v.fair_sharing, v.admission_fair_sharing, v.resources.exclude_resource_prefixes,
               v.resources.transformations);
  }
};

std::size_t client_bytes(const Object& object) {
  std::size_t bytes = size_in_bytes(object);
  for (const Condition& condition : conditions_of(object)) {
    if (validation::is_engine_condition(object.kind(), condition)) {
      bytes -= sizeof condition + Weight::of(condition);
    }
  }
  return bytes;
}

}  // namespace

std::size_t size_in_bytes(const Object& object) {
  return sizeof object + Weight::sum(object.definition, object.status, object.status_managers);
}

Result<> validate_size(const Object* before, const Object& after) {
  const std::size_t bytes = size_in_bytes(after);
  if (bytes <= limits::object_bytes_max) return {};
  if (before != nullptr && client_bytes(after) <= client_bytes(*before)) return {};
  return tl::unexpected<Error>(
      Error{.code = Code::TooLarge,
            .message = fmt::format("{} would take {} bytes; the limit for an object is {}",
                                   to_string(after.key()), bytes, limits::object_bytes_max),
            .subject = after.key()});
}

}  // namespace sluice
