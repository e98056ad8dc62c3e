#include <fmt/core.h>

#include "engine/validation/rules.h"

namespace sluice::validation {
namespace {

constexpr const char* frozen_while_reserved = "cannot change while the unit has quota reserved";

// Not by the JSON text, which a round trip through a client respells.
bool same_template(const PodTemplate& a, const PodTemplate& b) {
  return a.fingerprint == b.fingerprint && a.requests == b.requests && a.placement == b.placement;
}

void inspect_frozen_pod_sets(const Inspector& at, const List<PodSet>& before,
                             const List<PodSet>& after) {
  at.require(before.size() == after.size(), frozen_while_reserved);
  at.each(after, [&](const Inspector& item, const PodSet& now) {
    const PodSet& old = before[&now - after.begin()];
    item["name"].require(now.name == old.name, frozen_while_reserved);
    item["count"].require(now.count <= old.count,
                          "can only be lowered while the unit has quota reserved");
    item["minCount"].require(now.min_count == old.min_count, frozen_while_reserved);
    item["spot"].require(now.spot == old.spot, frozen_while_reserved);
    item["template"].require(same_template(now.pod, old.pod), frozen_while_reserved);
  });
}

void inspect_frozen_class(const Inspector& at, const Box<PriorityClassRef>& before,
                          const Box<PriorityClassRef>& after) {
  if (!before || !after) {
    at.require(!before && !after, "cannot be added or removed while the unit has quota reserved");
    return;
  }
  at["kind"].require(before->kind == after->kind, frozen_while_reserved);
  at["name"].require(before->kind != Kind::PriorityClass || before->name == after->name,
                     frozen_while_reserved);
}

void inspect_reclaimable_growth(const Inspector& at, const Object& before,
                                const List<ReclaimablePods>& after) {
  for (const ReclaimablePods& old : before.status_as<UnitStatus>().reclaimable_pods) {
    const ReclaimablePods* now = find_named(after, old.name);
    if (now == nullptr) {
      at.refuse(fmt::format("must keep {} while the unit has quota reserved", quote(old.name)));
    } else if (now->count < old.count) {
      at.item(now - after.begin())["count"].refuse(
          fmt::format("must be {} or more while the unit has quota reserved", old.count));
    }
  }
}

// Whether a toleration spells out its operator makes no difference to the pods.
List<PodSetUpdate> with_operators(List<PodSetUpdate> updates) {
  for (PodSetUpdate& update : updates.edit()) {
    for (Toleration& toleration : update.tolerations.edit()) toleration.omits_operator = false;
  }
  return updates;
}

void inspect_checks_update(const Inspector& at, const List<CheckState>& before,
                           const List<CheckState>& after) {
  if (after.size() > before.size()) at.count(after.size(), 0, short_list_max);
  at.each(after, [&](const Inspector& item, const CheckState& now) {
    const CheckState* old = find_named(before, now.name);
    if (old == nullptr || old->state != CheckVerdict::Ready || now.state != old->state) return;
    item["podSetUpdates"].require(
        now.pod_set_updates == old->pod_set_updates ||
            with_operators(now.pod_set_updates) == with_operators(old->pod_set_updates),
        "cannot change while the check is Ready");
  });
}

}  // namespace

void inspect_unit_update(const Inspector& root, const Object& before, const Object& after) {
  const auto& old_spec = before.spec_as<UnitSpec>();
  const auto& new_spec = after.spec_as<UnitSpec>();
  const auto& old_status = before.status_as<UnitStatus>();
  const auto& new_status = after.status_as<UnitStatus>();
  const Inspector spec = root["spec"];
  const Inspector status = root["status"];

  if (old_status.admission && &old_spec != &new_spec) {
    inspect_frozen_pod_sets(spec["podSets"], old_spec.pod_sets, new_spec.pod_sets);
    inspect_frozen_class(spec["priorityClassRef"], old_spec.priority_class_ref,
                         new_spec.priority_class_ref);
    // It decides who gives the quota back.
    spec["claimPolicy"].require(!old_spec.claim_policy == !new_spec.claim_policy,
                                "cannot be added or removed while the unit has quota reserved");
  }
  if (old_status.admission && new_status.admission) {
    spec["queueName"].require(old_spec.queue_name == new_spec.queue_name, frozen_while_reserved);
    status["admission"].require(old_status.admission == new_status.admission,
                                "can be set or cleared, but not edited");
    inspect_reclaimable_growth(status["reclaimablePods"], before, new_status.reclaimable_pods);
  }
  spec["maximumExecutionTimeSeconds"].require(
      old_spec.maximum_execution_time_seconds == new_spec.maximum_execution_time_seconds ||
          !is_true(old_status.conditions, condition::admitted) ||
          !is_true(new_status.conditions, condition::admitted),
      "cannot change while the unit is admitted");
  inspect_checks_update(status["admissionChecks"], old_status.admission_checks,
                        new_status.admission_checks);
}

}  // namespace sluice::validation
