#include <algorithm>

#include "engine/validation/rules.h"

namespace sluice::validation {
namespace {

void inspect_toleration(const Inspector& at, const Toleration& toleration) {
  const bool exists = toleration.op == TolerationOperator::Exists;
  at["key"].shaped_if_set(toleration.key, syntax::qualified_name);
  at["operator"].require(exists || toleration.op == TolerationOperator::Equal,
                         "must be Equal or Exists");
  at["operator"].require(exists || !toleration.key.empty(), "must be Exists when there is no key");
  at["value"].require(!exists || toleration.value.empty(),
                      "must be empty with the operator Exists");
  at["value"].shaped(toleration.value, syntax::label_value);
  at["effect"].require(
      !toleration.toleration_seconds || toleration.effect == TaintEffect::NoExecute,
      "must be NoExecute when tolerationSeconds is set");
}

void inspect_taints(const Inspector& at, const List<Taint>& taints) {
  at.count(taints.size(), 0, short_list_max);
  at.each(taints, [&](const Inspector& item, const Taint& taint) {
    item["key"].shaped(taint.key, syntax::qualified_name);
    item["value"].shaped(taint.value, syntax::label_value);
    item["effect"].require(taint.effect != TaintEffect::Any,
                           "must be NoSchedule, PreferNoSchedule or NoExecute");
    item["timeAdded"].time(taint.time_added);
    const auto same = [&](const Taint& t) {
      return t.key == taint.key && t.effect == taint.effect;
    };
    item.require(std::none_of(taints.begin(), &taint, same),
                 "must differ from each other taint in key or effect");
  });
}

void inspect_requirement(const Inspector& at, const Requirement& requirement) {
  at["key"].shaped(requirement.key, syntax::qualified_name);
  at["operator"].require(requirement.op <= Operator::DoesNotExist,
                         "must be In, NotIn, Exists or DoesNotExist");
  const Inspector values = at["values"];
  if (requirement.op == Operator::In || requirement.op == Operator::NotIn) {
    values.require(!requirement.values.empty(), "is required with the operators In and NotIn");
  } else {
    values.require(requirement.values.empty(),
                   "must be empty with the operators Exists and DoesNotExist");
  }
  values.each(requirement.values, [](const Inspector& item, const Text& value) {
    item.shaped(value, syntax::label_value);
  });
}

// It goes into an environment variable, between commas.
bool is_device_name(std::string_view text) {
  return !text.empty() && text.size() <= 128 && std::ranges::all_of(text, [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           std::string_view("-_.:/").find(c) != std::string_view::npos;
  });
}

void inspect_device_pool(const Inspector& at, const DevicePool& pool) {
  constexpr std::size_t devices_max = 256;
  constexpr Syntax device_name{is_device_name, "1 to 128 ASCII letters, digits and -_.:/"};
  at["resource"].shaped(pool.resource, syntax::qualified_name);
  at["resource"].require(to_amount(pool.resource, {Decimal::nanos_per_unit}) == 1,
                         "must be a resource that is counted in whole units");
  at["names"].count(pool.names.size(), 1, devices_max);
  at["names"].distinct(pool.names);
  at["names"].each(
      pool.names, [&](const Inspector& item, const Text& name) { item.shaped(name, device_name); });
  at["outOfService"].distinct(pool.out_of_service);
  at["outOfService"].each(pool.out_of_service, [&](const Inspector& item, const Text& name) {
    item.require(std::ranges::count(pool.names, name) > 0, "must be one of the names");
  });
}

}  // namespace

void inspect_tolerations(const Inspector& at, const List<Toleration>& tolerations) {
  at.count(tolerations.size(), 0, short_list_max);
  at.each(tolerations, inspect_toleration);
}

// A pod template is the owner's business, so this asks only for text.
void inspect_placement(const Inspector& at, const Placement& placement) {
  for (const Label& label : placement.node_selector) {
    at["nodeSelector"].text(label.name);
    at["nodeSelector"].text(label.value);
  }
  for (const AffinityTerm& term : placement.required_affinity) {
    for (const Requirement& requirement : term.match_expressions) {
      at["affinity"].text(requirement.key);
      for (const Text& value : requirement.values) at["affinity"].text(value);
    }
  }
  for (const Toleration& toleration : placement.tolerations) {
    at["tolerations"].text(toleration.key);
    at["tolerations"].text(toleration.value);
  }
}

void inspect_selector(const Inspector& at, const LabelSelector& selector) {
  inspect_labels(at["matchLabels"], selector.match_labels);
  at["matchExpressions"].each(selector.match_expressions, inspect_requirement);
}

void inspect_spec(const Inspector& at, const FlavorSpec& spec) {
  at["nodeLabels"].count(spec.node_labels.size(), 0, short_list_max);
  inspect_labels(at["nodeLabels"], spec.node_labels);
  inspect_taints(at["nodeTaints"], spec.node_taints);
  inspect_tolerations(at["tolerations"], spec.tolerations);
  at["devices"].count(spec.devices.size(), 0, short_list_max);
  at["devices"].distinct(spec.devices, "resource", &DevicePool::resource);
  at["devices"].each(spec.devices, inspect_device_pool);
}

}  // namespace sluice::validation
