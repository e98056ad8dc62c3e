#include "engine/admission/backfill/plan.h"

#include <algorithm>

namespace sluice {
namespace {

// Such a queue need not wait for those that borrow its own quota.
bool reclaims_from_anyone(const BackfillScope& scope) {
  return !scope.is_cohort() &&
         scope.queues.front()->spec->preemption.reclaim_within_cohort == PreemptionPolicy::Any;
}

}  // namespace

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

Load Plan::spare(const Cell& cell) const {
  const auto fits_in_own_quota = [&](const Need& need) {
    return need.cell == &cell && need.amount <= cell.nominal;
  };
  // What the head would have to borrow in place of its own quota, other queues could take first.
  if (reclaims_from_anyone(*scope) && std::ranges::any_of(needs, fits_in_own_quota)) {
    return std::max<Load>(0, cell.nominal - cell.usage(UsageKind::AtPlan));
  }
  return room_in(*scope, cell, UsageKind::AtPlan);
}

Load room_in(const BackfillScope& scope, const Cell& cell, std::optional<UsageKind> picture) {
  const Load room = available_if(cell, *scope.root, picture);
  if (!reclaims_from_anyone(scope)) return room;
  return std::max(room, cell.nominal - (picture ? cell.usage(*picture) : 0));
}

}  // namespace sluice
