#include "engine/admission/judge.h"

#include <algorithm>

#include "engine/admission/backfill/plan.h"

namespace sluice {
namespace {

// Victims that would have outlasted the plan leave more of it spare.
bool delays(const Judgement& preemption, const Plan& plan) {
  TemporaryUsage gone;
  for (const Victim& victim : preemption.victims) {
    if (victim.candidate.queue->scope != plan.scope) {
      gone.remove(victim.usage);
    } else if (planned_end(*victim.candidate.unit) > plan.after) {
      gone.remove(victim.usage, UsageKind::AtPlan);
    }
  }
  return !std::ranges::all_of(preemption.assignment.needs, [&](const Need& need) {
    return plan.leaves(*need.cell, need.amount);
  });
}

Judgement judge_once(const Contender& contender, const Demand& demand, const PassOptions& options) {
  Judgement judgement{.assignment = assign_flavors(contender, demand, options)};
  const Assignment& assignment = judgement.assignment;
  if (assignment.misfit) return judgement;
  if (assignment.contested.empty()) {
    judgement.verdict = Verdict::Fit;
    return judgement;
  }
  if (fits(assignment.needs, UsageKind::Planned)) {
    // Its victims are evicted already. Without a hold, the first to leave could come back.
    const bool holds = !status_of(contender.unit).has_preempted && !was_preempted(contender.unit) &&
                       could_have_evicted(contender, assignment.contested);
    judgement.verdict = holds ? Verdict::Evict : Verdict::Blocked;
    return judgement;
  }
  judgement.victims = find_victims(contender, assignment.needs, assignment.contested);
  if (contender.outlasts != nullptr && delays(judgement, *contender.outlasts)) {
    judgement.victims.clear();
  }
  judgement.verdict = judgement.victims.empty() ? Verdict::Blocked : Verdict::Evict;
  return judgement;
}

// The full size if it can act, else the size that a bisection finds, else the full size anyway.
// Success is not always monotone in the size, so the order of the probes is part of the rule.
Judgement judge_sizes(const Contender& contender, const Demand& demand, PassOptions options) {
  Judgement result = judge_once(contender, demand, options);
  const auto* partial = std::ranges::find_if(
      demand, [](const PodSetDemand& own) { return own.pod_set->min_count.has_value(); });
  if (result.can_act() || partial == demand.end()) return result;

  const PodSet& pod_set = *partial->pod_set;
  std::int64_t low = 0;
  std::int64_t high = std::int64_t{pod_set.count} - *pod_set.min_count + 1;
  while (low < high) {
    const std::int64_t reduction = (low + high) / 2;
    options.counts[partial - demand.begin()] =
        std::min(partial->count, static_cast<std::int32_t>(pod_set.count - reduction));
    Judgement smaller = judge_once(contender, demand, options);
    if (smaller.can_act()) {
      result = std::move(smaller);
      high = reduction;
    } else {
      low = reduction + 1;
    }
  }
  return result;
}

}  // namespace

Counts full_counts(const Demand& demand) {
  Counts counts;
  for (const PodSetDemand& own : demand) counts.push_back(own.count);
  return counts;
}

Judgement judge(const Contender& contender) {
  if (!is_judgeable(contender.unit)) return {};
  const Demand demand = demand_of(contender.unit, contender.books.settings().resources);
  PassOptions options{.counts = full_counts(demand)};
  Judgement first = judge_sizes(contender, demand, options);
  const bool has_choice = std::ranges::any_of(
      contender.queue.groups, [](const GroupOffer& group) { return group.flavors.size() > 1; });
  if (first.can_act() || !has_choice) return first;

  // A scan that stopped at a flavor which proved a dead end must not hide the flavors behind it.
  FlavorPositions stops = first.assignment.early_stops;
  while (!stops.empty()) {
    for (const auto& [scan, position] : stops) options.starts[scan] = position + 1;
    Judgement later = judge_sizes(contender, demand, options);
    if (later.can_act()) return later;
    stops = std::move(later.assignment.early_stops);
  }
  Judgement fitting = judge_sizes(
      contender, demand, {.counts = options.counts, .standard = PassOptions::Standard::Fit});
  return fitting.can_act() ? std::move(fitting) : std::move(first);
}

}  // namespace sluice
