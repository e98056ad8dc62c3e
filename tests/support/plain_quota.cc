#include "tests/support/plain_quota.h"

#include <algorithm>

#include "tests/support/builders.h"

namespace sluice::test {

Amount PlainQuota::available(const Key& node) const {
  const Text parent = parent_of(node);
  if (parent.empty()) return subtree(node) - usage(node);
  const Amount used_above = std::max<Amount>(0, usage(node) - guaranteed(node));
  Amount above = available(key_of(Kind::Cohort, parent));
  if (const auto limit = quota(node).borrowing_limit) {
    above = std::min(above, subtree(node) - guaranteed(node) - used_above + amount(*limit));
  }
  return std::max<Amount>(0, guaranteed(node) - usage(node)) + above;
}

Amount PlainQuota::usage(const Key& node) const {
  Amount sum = 0;
  for (const auto& [key, object] : objects_) {
    if (key.kind == Kind::Unit && node.kind == Kind::ClusterQueue)
      sum += charge(*object, node.name);
    if (is_child(key, node)) sum += std::max<Amount>(0, usage(key) - guaranteed(key));
  }
  return sum;
}

Amount PlainQuota::charge(const Object& unit, const Text& queue) const {
  const auto& spec = unit.spec_as<UnitSpec>();
  const auto& status = unit.status_as<UnitStatus>();
  if (!is_true(status.conditions, "QuotaReserved") || is_true(status.conditions, "Finished") ||
      status.admission->cluster_queue != queue) {
    return 0;
  }
  Amount sum = 0;
  for (const PodSetAssignment& assigned : status.admission->pod_set_assignments) {
    const Text* flavor = find_label(assigned.flavors, resource_);
    if (flavor == nullptr || *flavor != flavor_ || assigned.count == 0) continue;
    const ReclaimablePods* done = find_named(status.reclaimable_pods, assigned.name);
    const int left = find_named(spec.pod_sets, assigned.name)->count - (done ? done->count : 0);
    sum += find_named(assigned.resource_usage, resource_)->amount / *assigned.count *
           std::min(*assigned.count, left);
  }
  return sum;
}

Amount PlainQuota::amount(const Quantity& quantity) const {
  return to_amount(resource_, quantity.value());
}

bool PlainQuota::is_child(const Key& key, const Key& node) const {
  return node.kind == Kind::Cohort && parent_of(key) == node.name;
}

Text PlainQuota::parent_of(const Key& key) const {
  if (!objects_.contains(key)) return {};
  const Object& object = *objects_.at(key);
  if (key.kind == Kind::Cohort) return object.spec_as<CohortSpec>().parent_name;
  return key.kind == Kind::ClusterQueue ? object.spec_as<ClusterQueueSpec>().cohort_name : Text();
}

ResourceQuota PlainQuota::quota(const Key& key) const {
  if (!objects_.contains(key)) return {};
  const Object& object = *objects_.at(key);
  for (const ResourceGroup& group : key.kind == Kind::Cohort
                                        ? object.spec_as<CohortSpec>().resource_groups
                                        : object.spec_as<ClusterQueueSpec>().resource_groups) {
    const FlavorQuotas* quotas = find_named(group.flavors, flavor_);
    const ResourceQuota* found = quotas ? find_named(quotas->resources, resource_) : nullptr;
    if (found != nullptr) return *found;
  }
  return {};
}

Amount PlainQuota::subtree(const Key& node) const {
  Amount sum = amount(quota(node).nominal_quota);
  for (const auto& [key, object] : objects_) {
    if (is_child(key, node)) sum += subtree(key) - guaranteed(key);
  }
  return sum;
}

Amount PlainQuota::guaranteed(const Key& node) const {
  const auto limit = quota(node).lending_limit;
  return limit ? std::max<Amount>(0, subtree(node) - amount(*limit)) : 0;
}

std::vector<PlainQuota> story_quotas(const std::map<Key, ObjectPtr>& objects) {
  return {{objects, "f", "cpu"},
          {objects, "f", "memory"},
          {objects, "g", "cpu"},
          {objects, "g", "memory"}};
}

bool charges_past_a_limit(const std::map<Key, ObjectPtr>& objects, const Change& change) {
  if (change.key().kind != Kind::Unit || change.type == ChangeType::Deleted) return false;
  const Box<Admission>& admission = change.object->status_as<UnitStatus>().admission;
  if (!admission) return false;
  const Key queue = key_of(Kind::ClusterQueue, admission->cluster_queue);
  for (const PodSetAssignment& assigned : admission->pod_set_assignments) {
    for (const auto& [resource, flavor] : assigned.flavors) {
      const PlainQuota plain(objects, flavor, resource);
      const Amount before = change.previous ? plain.charge(*change.previous, queue.name) : 0;
      if (plain.charge(*change.object, queue.name) > before && plain.available(queue) < 0)
        return true;
    }
  }
  return false;
}

}  // namespace sluice::test
