#include "engine/lifecycle/apply.h"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

// The stored metadata, with what `applied` names added or replaced.
Box<Definition> overlaid(const Definition& stored, Box<Definition> applied) {
  Metadata& metadata = applied.edit().metadata;
  for (Labels Metadata::*map : {&Metadata::labels, &Metadata::annotations}) {
    for (const Label& label : std::exchange(metadata.*map, stored.metadata.*map)) {
      set_label(metadata.*map, label.name, label.value);
    }
  }
  for (const Text& name : std::exchange(metadata.finalizers, stored.metadata.finalizers)) {
    if (std::ranges::count(metadata.finalizers, name) == 0) metadata.finalizers.push_back(name);
  }
  if (metadata.owner_references.empty())
    metadata.owner_references = stored.metadata.owner_references;
  metadata.managers = stored.metadata.managers;
  return applied;
}

template <class KindSpec, class Member>
void keep(Member KindSpec::*member, const Spec& stored, Spec& applied) {
  auto* spec = std::get_if<KindSpec>(&applied);
  const auto* old = std::get_if<KindSpec>(&stored);
  if (spec != nullptr && old != nullptr) spec->*member = old->*member;
}

void keep_suspension(const Spec& stored, Spec& applied) {
  keep(&UnitSpec::active, stored, applied);
  keep(&ClusterQueueSpec::stop_policy, stored, applied);
  keep(&LocalQueueSpec::stop_policy, stored, applied);
}

}  // namespace

Written apply_to(Draft& draft, const ObjectPtr& before, const op::Apply& apply) {
  Box<Definition> definition = overlaid(*before->definition, apply.definition);
  if (apply.keep_suspension) keep_suspension(before->definition->spec, definition.edit().spec);
  return write_definition(draft, before, std::move(definition));
}

}  // namespace sluice
