#include "engine/books/queue_state.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace sluice {
namespace {

// Names every cause, in the words that Kueue's tools match on. The first gives the reason.
class InactiveCauses {
 public:
  void add(std::string_view reason, std::string cause) {
    if (causes_.empty()) reason_ = reason;
    causes_.push_back(std::move(cause));
  }

  void add(std::string_view reason, std::string_view fault, std::vector<std::string_view> names) {
    if (names.empty()) return;
    std::ranges::sort(names);
    add(reason, fmt::format("references {}(s): {}", fault, fmt::join(names, ",")));
  }

  std::optional<Why> why() const {
    if (causes_.empty()) return std::nullopt;
    return Why{reason_, fmt::format("Can't admit new workloads: {}.", fmt::join(causes_, ", "))};
  }

 private:
  std::string_view reason_;
  std::vector<std::string> causes_;
};

std::vector<std::string_view> missing_flavors(const ClusterQueueSpec& spec,
                                              const Objects& objects) {
  std::vector<std::string_view> missing;
  for (const ResourceGroup& group : spec.resource_groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      if (!objects.find(Kind::ResourceFlavor, flavor.name)) missing.push_back(flavor.name);
    }
  }
  return missing;
}

void add_check_causes(const List<CheckRule>& rules, const Objects& objects,
                      InactiveCauses& causes) {
  std::vector<std::string_view> missing;
  std::vector<std::string_view> inactive;
  for (const CheckRule& rule : rules) {
    const ObjectPtr& check = objects.find(Kind::AdmissionCheck, rule.name);
    if (check && is_true(conditions_of(*check), condition::active)) continue;
    (check ? inactive : missing).push_back(rule.name);
  }
  causes.add("AdmissionCheckNotFound", "missing AdmissionCheck", std::move(missing));
  causes.add("AdmissionCheckInactive", "inactive AdmissionCheck", std::move(inactive));
}

}  // namespace

std::optional<Why> why_inactive(const ClusterQueueBook& queue, const Objects& objects) {
  if (!queue.exists()) {
    return Why{"Terminating", "Can't admit new workloads; clusterQueue is terminating"};
  }
  const ClusterQueueSpec& spec = queue.spec();
  InactiveCauses causes;
  if (spec.stop_policy != StopPolicy::None) causes.add("Stopped", "is stopped");
  causes.add("FlavorNotFound", "missing ResourceFlavor", missing_flavors(spec, objects));
  if (const Box<CheckStrategy>& checks = spec.admission_checks_strategy) {
    add_check_causes(checks->admission_checks, objects, causes);
  }
  return causes.why();
}

bool selects_namespace(const ClusterQueueBook& queue, const Text& ns, const Objects& objects) {
  const Box<LabelSelector>& selector = queue.spec().namespace_selector;
  const ObjectPtr& object = objects.find(Kind::Namespace, ns);
  return selector && object && matches(*selector, object->metadata().labels);
}

bool refers_to(const ClusterQueueSpec& spec, const Key& key) {
  if (key.kind == Kind::AdmissionCheck) {
    const Box<CheckStrategy>& strategy = spec.admission_checks_strategy;
    return strategy && find_named(strategy->admission_checks, key.name) != nullptr;
  }
  return std::ranges::any_of(spec.resource_groups, [&](const ResourceGroup& group) {
    return find_named(group.flavors, key.name) != nullptr;
  });
}

}  // namespace sluice
