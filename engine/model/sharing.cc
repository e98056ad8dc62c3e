#include "engine/model/sharing.h"

namespace sluice {

template <class Shared>
const Shared& Sharing::Recent<Shared>::shared_copy_of(const Shared& value) {
  for (const Shared& recent : values_) {
    if (recent == value) return recent;
  }
  return values_[next_++ % values_.size()] = value;
}

template <class Shared>
void Sharing::Recent<Shared>::share(Shared& value) {
  if (value != Shared()) value = shared_copy_of(value);
}

void Sharing::share(Definition& definition) {
  labels_.share(definition.metadata.labels);
  annotations_.share(definition.metadata.annotations);
  managers_.share(definition.metadata.managers);
  List<PodSet>& pod_sets = std::get<UnitSpec>(definition.spec).pod_sets;
  // Templates that differ in a label or an argument still ask for the same.
  for (PodSet& pod_set : pod_sets.edit()) pod_requests_.share(pod_set.pod.requests);
  pod_sets_.share(pod_sets);
}

void Sharing::share(UnitStatus& status) {
  admissions_.share(status.admission);
  requests_.share(status.resource_requests);
  for (std::size_t i = 0; i < status.conditions.size(); ++i) {
    const Text& message = status.conditions[i].message;
    if (message.size() < sizeof(Text)) continue;
    const Text& shared = messages_.shared_copy_of(message);
    if (shared.view().data() != message.view().data()) status.conditions.edit()[i].message = shared;
  }
}

}  // namespace sluice
