#include "engine/model/object.h"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

template <class Variant>
struct Defaults;

// The default value of each alternative, with any box filled.
template <class... Alternatives>
struct Defaults<std::variant<Alternatives...>> {
  using Variant = std::variant<Alternatives...>;

  template <class T>
  static Variant of() {
    T value{};
    if constexpr (requires { value.edit(); }) value.edit();
    return value;
  }

  static Variant at(std::size_t index) {
    static constexpr std::array<Variant (*)(), sizeof...(Alternatives)> makers{of<Alternatives>...};
    return makers[index]();
  }
};

}  // namespace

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

Spec default_spec(Kind kind) { return Defaults<Spec>::at(traits_of(kind).spec_index); }

Status default_status(Kind kind) { return Defaults<Status>::at(traits_of(kind).status_index); }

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
  return std::visit(
      [](const auto& status) -> const Conditions& {
        if constexpr (requires { status.conditions; }) {
          return status.conditions;
        } else {
          static const Conditions none;
          return none;
        }
      },
      object.status);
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
