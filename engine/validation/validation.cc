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

}  // namespace

Result<> validate_definition(const Definition& definition) {
  return first_fault(definition.key, [&](const Inspector& root) {
    validation::inspect_metadata(root["metadata"], definition.key, definition.metadata);
    validation::inspect_any_spec(root, definition);
  });
}

Result<> validate_status(const Object& object) {
  return first_fault(object.key(), [&](const Inspector& root) {
    validation::inspect_any_status(root["status"], object);
    validation::inspect_managers(root["metadata"]["managedFields"], object.status_managers);
  });
}

Result<> validate_update(const Object& before, const Object& after) {
  return first_fault(after.key(), [&](const Inspector& root) {
    root["spec"].require(before.definition->spec.index() == after.definition->spec.index(),
                         validation::of_another_kind);
    root["status"].require(before.status.index() == after.status.index(),
                           validation::of_another_kind);
    if (root.failed()) return;
    if (before.definition.get() != after.definition.get()) {
      validation::inspect_metadata_update(root["metadata"], before, after);
      validation::inspect_fixed_fields(root, before, after);
    }
    if (before.kind() == Kind::Unit) validation::inspect_unit_update(root, before, after);
    validation::inspect_conditions_update(root["status"]["conditions"], before, after);
  });
}

}  // namespace sluice
