#include "engine/admission/devices.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace sluice {
namespace {

List<Text> free_devices(const Books& books, const Pair& pair, const DevicePool& pool, Amount most) {
  List<Text> found;
  for (const Text& name : pool.names) {
    if (std::ssize(found) == most) break;
    books.meter().add(Work::Step);
    if (books.is_granted(pair, name) || std::ranges::count(pool.out_of_service, name) > 0) continue;
    found.push_back(name);
  }
  return found;
}

// A unit that has the resource of a flavor without names must not be told that it has none.
bool needs_grant(const Charge& charge, const Pair& pair) {
  const auto is_used = [&](const PairAmount& part) {
    return part.amount > 0 && part.pair.resource == pair.resource;
  };
  return std::ranges::none_of(charge, is_used) ||
         std::ranges::any_of(charge, [&](const PairAmount& part) {
           return is_used(part) && part.pair.flavor == pair.flavor;
         });
}

// Empty for a kind that has no quota.
List<ResourceGroup> quota_groups_of(const Object& object) {
  if (object.kind() == Kind::Cohort) return object.spec_as<CohortSpec>().resource_groups;
  if (object.kind() != Kind::ClusterQueue) return {};
  return object.spec_as<ClusterQueueSpec>().resource_groups;
}

Amount nominal_quota_in(const Object& object, const Pair& pair) {
  for (const ResourceGroup& group : quota_groups_of(object)) {
    const FlavorQuotas* flavor = find_named(group.flavors, pair.flavor);
    const ResourceQuota* quota =
        flavor != nullptr ? find_named(flavor->resources, pair.resource) : nullptr;
    if (quota != nullptr) return to_amount(pair.resource, quota->nominal_quota.value());
  }
  return 0;
}

Result<> check_pool(const Books& books, const Text& flavor, const DevicePool& pool) {
  Amount total = 0;
  for (const Kind kind : {Kind::ClusterQueue, Kind::Cohort}) {
    books.meter().add(Work::Step, books.objects().count(kind));
    books.objects().scan({kind}, [&](const ObjectPtr& object) {
      total = saturating_add(total, nominal_quota_in(*object, {flavor, pool.resource}));
      return true;
    });
  }
  if (total <= std::ssize(pool.names)) return {};
  return fail(Code::Invalid,
              fmt::format("the quotas of {} in flavor {} would add up to {}, but it has only {} "
                          "such devices; lower a quota, or use another flavor",
                          pool.resource, flavor, total, pool.names.size()));
}

}  // namespace

Result<Admission> with_devices(const Books& books, const Object& unit, Admission admission) {
  admission.devices = {};
  const TreeQueue& queue = *books.forest().find_cluster_queue(admission.cluster_queue)->in_tree;
  List<DeviceGrant> grants;
  for (const GroupOffer& group : queue.groups) {
    for (const FlavorOffer& flavor : group.flavors) {
      for (const DevicePool& pool : flavor.spec->devices) {
        const Pair pair{flavor.name, pool.resource};
        const Charge charge = charge_of(unit, admission);
        if (!needs_grant(charge, pair)) continue;
        Amount wanted = 0;
        for (const PodSetAssignment& assigned : admission.pod_set_assignments) {
          const Text* given = find_label(assigned.flavors, pair.resource);
          const ResourceAmount* used = find_named(assigned.resource_usage, pair.resource);
          if (given == nullptr || *given != pair.flavor || used == nullptr) continue;
          wanted = saturating_add(wanted, used->amount);
        }
        List<Text> names = free_devices(books, pair, pool, wanted);
        if (std::ssize(names) < wanted) {
          return invalid(
              "status.admission",
              fmt::format("it needs {} of the devices of {} in flavor {}, and {} free", wanted,
                          pair.resource, pair.flavor,
                          names.size() == 1 ? "1 is" : fmt::format("{} are", names.size())));
        }
        grants.push_back({pair.flavor, pair.resource, std::move(names)});
      }
    }
  }
  admission.devices = std::move(grants);
  return admission;
}

Result<> check_device_quota(const Books& books, std::span<const Operation> operations) {
  std::map<Text, const Operation*> flavors;  // With the last operation that concerns each.
  for (const Operation& operation : operations) {
    if (info(operation.key.kind).namespaced) continue;
    const ObjectPtr& object = books.objects().find(operation.key);
    if (!object) continue;
    if (object->kind() == Kind::ResourceFlavor) flavors[operation.key.name] = &operation;
    for (const ResourceGroup& group : quota_groups_of(*object)) {
      for (const FlavorQuotas& flavor : group.flavors) flavors[flavor.name] = &operation;
    }
  }
  for (const auto& [name, last] : flavors) {
    const ObjectPtr& flavor = books.objects().find(Kind::ResourceFlavor, name);
    if (!flavor) continue;
    for (const DevicePool& pool : flavor->spec_as<FlavorSpec>().devices) {
      Result<> checked = check_pool(books, name, pool);
      if (checked) continue;
      checked.error().subject = last->key;
      checked.error().operation = static_cast<std::uint32_t>(last - operations.data());
      return checked;
    }
  }
  return {};
}

}  // namespace sluice
