#include "engine/validation/validation.h"

#include "engine/validation/rules.h"

namespace sluice {
namespace {

using validation::Inspector;

// Runs `rules(root)` and returns its first fault.
template <class Rules>
Result<> first_fault(const Key& subject, Rules rules) {
  std::optional<Error> fault;
  rules(Inspector(fault));
  if (!fault) return {};
  fault->subject = subject;
  return tl::unexpected<Error>(std::move(*fault));
}

// Null if the spec is another kind's, or is an empty box.
template <class T>
const T* boxed_spec(const Spec& spec) {
  const auto* box = std::get_if<Box<T>>(&spec);
  return box == nullptr ? nullptr : box->get();
}

// Returns whether the spec is the kind's.
bool inspect_any_spec(const Inspector& root, const Key& key, const Spec& spec) {
  const auto inspect = [&](const auto* typed) {
    if (typed != nullptr) validation::inspect_spec(root["spec"], *typed);
    return typed != nullptr;
  };
  switch (key.kind) {
    case Kind::Settings:
      return inspect(boxed_spec<Settings>(spec));
    case Kind::Namespace:
      return inspect(std::get_if<NamespaceSpec>(&spec));
    case Kind::ResourceFlavor:
      return inspect(std::get_if<FlavorSpec>(&spec));
    case Kind::AdmissionCheck:
      return inspect(std::get_if<CheckSpec>(&spec));
    case Kind::Cohort:
      return inspect(std::get_if<CohortSpec>(&spec));
    case Kind::ClusterQueue:
      return inspect(std::get_if<ClusterQueueSpec>(&spec));
    case Kind::LocalQueue:
      return inspect(std::get_if<LocalQueueSpec>(&spec));
    case Kind::Unit:
      return inspect(std::get_if<UnitSpec>(&spec));
    case Kind::Lease:
      return inspect(boxed_spec<LeaseSpec>(spec));
    case Kind::PriorityClass:
    case Kind::WorkloadPriorityClass: {
      const auto* priority_class = std::get_if<PriorityClassSpec>(&spec);
      if (priority_class != nullptr) validation::inspect_priority_class(root, key, *priority_class);
      return priority_class != nullptr;
    }
    case Kind::Event: {
      const auto* event = boxed_spec<EventSpec>(spec);
      if (event != nullptr) validation::inspect_event(root, *event);
      return event != nullptr;
    }
  }
  return false;
}

void inspect_fixed_fields(const Inspector& root, const Object& before, const Object& after) {
  const auto fixed = [&]<class Owner, class T>(const Inspector& at, T Owner::*member) {
    at.require(before.spec_as<Owner>().*member == after.spec_as<Owner>().*member,
               "cannot change; delete the object and create it again");
  };
  if (before.kind() == Kind::LocalQueue) {
    fixed(root["spec"]["clusterQueue"], &LocalQueueSpec::cluster_queue);
  } else if (before.kind() == Kind::AdmissionCheck) {
    fixed(root["spec"]["controllerName"], &CheckSpec::controller_name);
  } else if (before.kind() == Kind::PriorityClass) {
    fixed(root["value"], &PriorityClassSpec::value);
  }
}

}  // namespace

Result<> validate_definition(const Definition& definition) {
  return first_fault(definition.key, [&](const Inspector& root) {
    validation::inspect_metadata(root["metadata"], definition.key, definition.metadata);
    root["spec"].require(inspect_any_spec(root, definition.key, definition.spec),
                         "must be of the object's kind");
  });
}

Result<> validate_status(const Object& object) {
  return first_fault(object.key(), [&](const Inspector& root) {
    const Inspector at = root["status"];
    if (object.status.index() != default_status(object.kind()).index()) {
      at.refuse("must be of the object's kind");
      return;
    }
    validation::inspect_conditions(at["conditions"], conditions_of(object));
    if (const auto* unit = std::get_if<UnitStatus>(&object.status)) {
      validation::inspect_status(at, object.spec_as<UnitSpec>(), *unit);
    } else if (const auto* queue = std::get_if<QueueStatus>(&object.status)) {
      validation::inspect_status(at, *queue);
    } else if (const auto* cohort = std::get_if<CohortStatus>(&object.status)) {
      validation::inspect_share(at["fairSharing"], cohort->fair_sharing);
    }
    validation::inspect_managers(root["metadata"]["managedFields"], object.status_managers);
  });
}

Result<> validate_update(const Object& before, const Object& after) {
  return first_fault(after.key(), [&](const Inspector& root) {
    root["spec"].require(before.definition->spec.index() == after.definition->spec.index(),
                         "must be of the object's kind");
    root["status"].require(before.status.index() == after.status.index(),
                           "must be of the object's kind");
    if (root.failed()) return;
    if (before.definition.get() != after.definition.get()) {
      validation::inspect_metadata_update(root["metadata"], before, after);
      inspect_fixed_fields(root, before, after);
    }
    if (before.kind() == Kind::Unit) validation::inspect_unit_update(root, before, after);
    validation::inspect_conditions_update(root["status"]["conditions"], before, after);
  });
}

}  // namespace sluice
