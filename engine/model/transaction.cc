#include "engine/model/transaction.h"

namespace sluice {

Operation::Operation(Key target, Action what, Precondition only_if)
    : key(std::move(target)), action(std::move(what)), precondition(only_if) {}
Operation::Operation() = default;
Operation::Operation(const Operation& other) = default;
Operation::Operation(Operation&& other) noexcept = default;
Operation& Operation::operator=(const Operation& other) = default;
Operation& Operation::operator=(Operation&& other) noexcept = default;
Operation::~Operation() = default;

std::span<const Text> other_units_named_by(const Operation& operation) {
  if (const auto* retry = std::get_if<op::Retry>(&operation.action)) return retry->after;
  if (const auto* undelete = std::get_if<op::Undelete>(&operation.action)) {
    const Object* last = undelete->last_state.get();
    const bool awaits = last != nullptr && last->kind() == Kind::Unit &&
                        !progress_of(last->status_as<UnitStatus>()).awaited.empty();
    if (!awaits) return {};
    return last->spec_as<UnitSpec>().start->after;
  }
  const Definition* created = nullptr;
  if (const auto* create = std::get_if<op::Create>(&operation.action)) {
    created = create->definition.get();
  } else if (const auto* apply = std::get_if<op::Apply>(&operation.action)) {
    created = apply->definition.get();
  }
  const auto* unit = created != nullptr ? std::get_if<UnitSpec>(&created->spec) : nullptr;
  if (unit == nullptr || !unit->start) return {};
  return unit->start->after;
}

}  // namespace sluice
