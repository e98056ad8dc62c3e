#include "engine/admission/eligibility.h"

#include <algorithm>

namespace sluice {
namespace {

bool tolerates(const Toleration& toleration, const Taint& taint) {
  if (toleration.effect != TaintEffect::Any && toleration.effect != taint.effect) return false;
  if (!toleration.key.empty() && toleration.key != taint.key) return false;
  if (toleration.op == TolerationOperator::Exists) return true;
  if (toleration.op == TolerationOperator::Equal) return toleration.value == taint.value;
  const Operator comparison = toleration.op == TolerationOperator::Lt ? Operator::Lt : Operator::Gt;
  return matches(Requirement{taint.key, comparison, {toleration.value}},
                 Labels{{taint.key, taint.value}});
}

bool any_tolerates(const List<Toleration>& tolerations, const Taint& taint) {
  return std::ranges::any_of(
      tolerations, [&](const Toleration& toleration) { return tolerates(toleration, taint); });
}

}  // namespace

const Taint* untolerated_taint(const FlavorSpec& flavor, const Box<Placement>& placement) {
  for (const Taint& taint : flavor.node_taints) {
    if (taint.effect == TaintEffect::PreferNoSchedule) continue;
    if (any_tolerates(flavor.tolerations, taint)) continue;
    if (!placement || !any_tolerates(placement->tolerations, taint)) return &taint;
  }
  return nullptr;
}

bool matches_nodes(const FlavorSpec& flavor, const Box<Placement>& placement) {
  if (!placement) return true;
  for (const Label& wanted : placement->node_selector) {
    const Text* offered = find_label(flavor.node_labels, wanted.name);
    if (offered != nullptr && *offered != wanted.value) return false;
  }
  const auto holds = [&](const Requirement& requirement) {
    return find_label(flavor.node_labels, requirement.key) == nullptr ||
           matches(requirement, flavor.node_labels);
  };
  return placement->required_affinity.empty() ||
         std::ranges::any_of(placement->required_affinity, [&](const AffinityTerm& term) {
           return std::ranges::all_of(term.match_expressions, holds);
         });
}

}  // namespace sluice
