#include "engine/model/object.h"

#include <algorithm>
#include <utility>

namespace sluice {

Definition::Definition() = default;
Definition::Definition(const Definition& other) = default;
Definition::Definition(Definition&& other) noexcept = default;
Definition& Definition::operator=(const Definition& other) = default;
Definition& Definition::operator=(Definition&& other) noexcept = default;
Definition::~Definition() = default;
bool Definition::operator==(const Definition& other) const = default;

Object::Object() = default;
Object::Object(const Object& other) = default;
Object::Object(Object&& other) noexcept = default;
Object& Object::operator=(const Object& other) = default;
Object& Object::operator=(Object&& other) noexcept = default;
Object::~Object() = default;
bool Object::operator==(const Object& other) const = default;

Spec default_spec(Kind kind) {
  switch (kind) {
    case Kind::Settings:
      return Box<Settings>(Settings{});
    case Kind::Namespace:
      return NamespaceSpec{};
    case Kind::PriorityClass:
    case Kind::WorkloadPriorityClass:
      return PriorityClassSpec{};
    case Kind::ResourceFlavor:
      return FlavorSpec{};
    case Kind::AdmissionCheck:
      return CheckSpec{};
    case Kind::Cohort:
      return CohortSpec{};
    case Kind::ClusterQueue:
      return ClusterQueueSpec{};
    case Kind::LocalQueue:
      return LocalQueueSpec{};
    case Kind::Lease:
      return Box<LeaseSpec>(LeaseSpec{});
    case Kind::Event:
      return Box<EventSpec>(EventSpec{});
    case Kind::Unit:
      break;
  }
  return UnitSpec{};
}

Status default_status(Kind kind) {
  switch (kind) {
    case Kind::Unit:
      return UnitStatus{};
    case Kind::ClusterQueue:
    case Kind::LocalQueue:
      return QueueStatus{};
    case Kind::Cohort:
      return CohortStatus{};
    case Kind::AdmissionCheck:
      return CheckStatus{};
    default:
      return std::monostate{};
  }
}

Object make_object(Key key) {
  Object object;
  object.status = default_status(key.kind);
  Definition& definition = object.definition.edit();
  definition.spec = default_spec(key.kind);
  definition.key = std::move(key);
  return object;
}

const Conditions& conditions_of(const Object& object) {
  if (const auto* unit = std::get_if<UnitStatus>(&object.status)) return unit->conditions;
  if (const auto* queue = std::get_if<QueueStatus>(&object.status)) return queue->conditions;
  if (const auto* check = std::get_if<CheckStatus>(&object.status)) return check->conditions;
  static const Conditions none;
  return none;
}

Phase phase_of(const Object& unit) {
  return phase_of(unit.spec_as<UnitSpec>(), unit.status_as<UnitStatus>());
}

Duration time_waited(const Object& unit, Timestamp now) {
  const Condition* end = find_true(conditions_of(unit), condition::admitted);
  if (end == nullptr) end = find_true(conditions_of(unit), condition::finished);
  const Timestamp until = end == nullptr ? now : end->last_transition_time;
  // Wall time can step back, and clients write conditions with whole seconds.
  return std::max(until - unit.metadata().creation_time, Duration::zero());
}

}  // namespace sluice
