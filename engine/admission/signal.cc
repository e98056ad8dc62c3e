#include "engine/admission/signal.h"

#include <algorithm>
#include <limits>

#include "engine/admission/backfill/planner.h"

namespace sluice {
namespace {

constexpr Load lowest_signal = std::numeric_limits<std::int64_t>::min();

Load room_below_root(const Cell& cell) {
  Load most = lowest_signal;
  for (const QuotaNode* node = cell.node; node->parent != nullptr; node = node->parent) {
    most = std::max(most, room_within(cell, *node));
  }
  return most;
}

Load negated_victim_priority(const CohortTree& tree, const Cell& cell) {
  Load most = lowest_signal;
  for (const auto sort : {VictimQueues::Sort::Holds, VictimQueues::Sort::Units}) {
    const VictimQueues::Queues& queues = tree.victim_queues().of(cell, sort);
    if (queues.empty()) continue;
    // A hold may be taken by an equal, so it counts as one lower.
    const Load priority = queues.begin()->first.first.priority;
    most = std::max(most, sort == VictimQueues::Sort::Holds ? 1 - priority : -priority);
  }
  return most;
}

bool cohort_may_take(const CohortTree& tree, const QuotaNode& cohort) {
  for (const QuotaNode* node = &cohort; node->parent != nullptr; node = node->parent) {
    if (ordinal(share_of(*node)) <= tree.victim_queues().share_to_match(*node->parent)) return true;
  }
  return false;
}

const Planner* planner_at(const CohortTree& tree, const QuotaNode& node) {
  const BackfillScope* scope = tree.scope_of(node);
  return scope != nullptr ? scope->planner.get() : nullptr;
}

}  // namespace

Load read_signal(const CohortTree& tree, const QuotaNode& cohort, Signal signal) {
  const auto cell = [&]() -> const Cell& { return *cohort.find(signal.pair); };
  const Planner* planner = planner_at(tree, cohort);
  switch (signal.kind) {
    case Signal::Kind::Zero:
      break;
    case Signal::Kind::Unused:
      return available(cell(), UsageKind::Committed);
    case Signal::Kind::Planned:
      return available(cell(), UsageKind::Planned);
    case Signal::Kind::Lack:
      return -available(cell(), UsageKind::Committed);
    case Signal::Kind::Room:
      return room_below_root(cell());
    case Signal::Kind::Victim:
      return negated_victim_priority(tree, cell());
    case Signal::Kind::ShareToMatch:
      return tree.victim_queues().share_to_match(cohort);
    case Signal::Kind::CohortMayTake:
      return cohort_may_take(tree, cohort) ? 1 : 0;
    case Signal::Kind::PairVersion:
      return std::max(tree.version_of(signal.pair),
                      planner != nullptr ? planner->version_of(signal.pair) : 0);
    case Signal::Kind::TreeVersion:
      return std::max(tree.version(), planner != nullptr ? planner->version() : 0);
  }
  return 0;
}

Duration time_allowed(const CohortTree& tree, const QuotaNode& cohort, std::size_t pair,
                      Load amount) {
  const Planner* planner = planner_at(tree, cohort);
  const Plan* plan = planner != nullptr ? planner->plan() : nullptr;
  const Cell& cell = *cohort.find(pair);
  const bool is_spare = plan == nullptr || !plan->uses(cell) || amount <= plan->spare(cell);
  return is_spare ? no_declared_time : plan->time_left();
}

bool is_met(const CohortTree& tree, const QuotaNode& cohort, const Trigger& trigger) {
  return read_signal(tree, cohort, trigger.signal) >= trigger.threshold &&
         (!trigger.time ||
          *trigger.time <= time_allowed(tree, cohort, trigger.signal.pair, trigger.threshold));
}

}  // namespace sluice
