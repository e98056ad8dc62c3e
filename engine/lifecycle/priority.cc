#include "engine/lifecycle/priority.h"

#include "engine/books/standing.h"

namespace sluice {
namespace {

const Object* class_of(const UnitSpec& spec, const Objects& objects) {
  const Box<PriorityClassRef>& ref = spec.priority_class_ref;
  return ref ? objects.find(ref->kind, ref->name).get() : nullptr;
}

}  // namespace

std::optional<std::int32_t> class_value(const UnitSpec& spec, const Objects& objects) {
  const Object* found = class_of(spec, objects);
  if (found == nullptr) return std::nullopt;
  return found->spec_as<PriorityClassSpec>().value;
}

std::optional<std::int32_t> priority_owed(const Object& unit, const Objects& objects) {
  const UnitSpec& spec = spec_of(unit);
  const Object* found = class_of(spec, objects);
  if (found == nullptr || is_finished(unit)) return std::nullopt;
  const std::int32_t value = found->spec_as<PriorityClassSpec>().value;
  const bool overrides =
      found->kind() == Kind::WorkloadPriorityClass && found->edited_at > unit.defined_at;
  if (spec.priority == value || (spec.priority && !overrides)) return std::nullopt;
  return value;
}

bool keeps_class_value(const Object& before, const Object& after) {
  const auto* was = std::get_if<PriorityClassSpec>(&before.definition->spec);
  return was != nullptr && was->value == after.spec_as<PriorityClassSpec>().value;
}

}  // namespace sluice
