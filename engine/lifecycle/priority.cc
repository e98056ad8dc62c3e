#include "engine/lifecycle/priority.h"

#include "engine/books/unit_state.h"
#include "engine/model/annotations.h"

namespace sluice {
namespace {

constexpr std::string_view default_class_name = "default";

const Object* class_of(const UnitSpec& spec, const Objects& objects) {
  const Box<PriorityClassRef>& ref = spec.priority_class_ref;
  return ref ? objects.find(ref->kind, ref->name).get() : nullptr;
}

// Of several PriorityClasses the lowest counts, as in Kubernetes.
const Object* default_class(const Objects& objects) {
  const Object* best = objects.find(Kind::WorkloadPriorityClass, default_class_name).get();
  if (best != nullptr || objects.count(Kind::PriorityClass) == 0) return best;
  const auto value = [](const Object& object) { return object.spec_as<PriorityClassSpec>().value; };
  objects.scan({Kind::PriorityClass}, [&](const ObjectPtr& object) {
    if (is_default_class(*object) && (best == nullptr || value(*object) < value(*best))) {
      best = object.get();
    }
    return true;
  });
  return best;
}

bool has_class_by_default(const Object& unit) {
  const Box<PriorityClassRef>& ref = spec_of(unit).priority_class_ref;
  const Text* given = find_label(unit.metadata().annotations, annotation::default_class);
  return ref && given != nullptr && *given == ref->name;
}

}  // namespace

bool is_default_class(const Object& object) {
  if (object.kind() == Kind::WorkloadPriorityClass) return object.key().name == default_class_name;
  return object.kind() == Kind::PriorityClass && object.spec_as<PriorityClassSpec>().global_default;
}

void give_default_class(Definition& unit, const Object* before, const Objects& objects) {
  auto& spec = std::get<UnitSpec>(unit.spec);
  if (spec.priority_class_ref) return;
  // A reservation freezes the class, and leaves the priority free.
  const bool is_frozen = before != nullptr && status_of(*before).admission;
  if (before != nullptr && has_class_by_default(*before) && (is_frozen || !spec.priority)) {
    spec.priority_class_ref = spec_of(*before).priority_class_ref;
  } else {
    const bool had_none =
        before != nullptr && !spec_of(*before).priority && !spec_of(*before).priority_class_ref;
    const Object* found = spec.priority || had_none ? nullptr : default_class(objects);
    if (found == nullptr) return;
    if (is_frozen) {
      spec.priority = found->spec_as<PriorityClassSpec>().value;
      return;
    }
    spec.priority_class_ref = PriorityClassRef{found->kind(), found->key().name};
  }
  set_label(unit.metadata.annotations, annotation::default_class, spec.priority_class_ref->name);
}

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
