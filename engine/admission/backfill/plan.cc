#include "engine/admission/backfill/plan.h"

#include <algorithm>

namespace sluice {

std::optional<Timestamp> Plan::start() const {
  return after.is_declared() ? std::optional(std::max(now, after.time)) : std::nullopt;
}

Duration Plan::time_left() const {
  if (!after.is_declared()) return no_declared_time - Duration(1);
  return after.time >= now ? after.time - now : Duration(-1);
}

bool Plan::uses(const Cell& any) const {
  return std::ranges::any_of(needs,
                             [&](const Need& need) { return need.cell->number == any.number; });
}

Load Plan::spare(const Cell& cell) const { return room_in(*scope, cell, UsageKind::AtPlan); }

Load room_in(const BackfillScope& scope, const Cell& cell, std::optional<UsageKind> picture) {
  const Load room = available_if(cell, *scope.root, picture);
  if (scope.is_cohort()) return room;
  // A queue that can reclaim from anyone need not wait for those that borrow its own quota.
  const Preemption& policies = scope.queues.front()->spec->preemption;
  if (policies.reclaim_within_cohort != PreemptionPolicy::Any) return room;
  return std::max(room, cell.nominal - (picture ? cell.usage(*picture) : 0));
}

}  // namespace sluice
