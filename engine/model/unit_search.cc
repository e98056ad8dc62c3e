#include "engine/model/unit_search.h"

#include <algorithm>

namespace sluice {

bool UnitSearch::covers(std::string_view ns) const {
  return namespaces.empty() ||
         std::ranges::any_of(namespaces, [ns](const Text& each) { return each == ns; });
}

bool UnitSearch::takes(Phase phase) const {
  return (phases.empty() || std::ranges::count(phases, phase) > 0) &&
         (outcome.empty() || phase == Phase::Finished);
}

bool UnitSearch::takes_name(std::string_view ns, std::string_view name) const {
  return name.find(name_part) != std::string_view::npos && covers(ns);
}

bool UnitSearch::takes_definition(const Text& its_owner, const Text& its_queue) const {
  return (owner.empty() || owner == its_owner) && (local_queue.empty() || local_queue == its_queue);
}

bool UnitSearch::takes(const Object& unit) const {
  return takes_name(unit.key().ns, unit.key().name) &&
         takes_definition(unit.metadata().owner, unit.spec_as<UnitSpec>().queue_name) &&
         takes(phase_of(unit)) &&
         (outcome.empty() || outcome == outcome_of(unit.status_as<UnitStatus>()));
}

}  // namespace sluice
