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

std::int32_t slack_of(const PodSetDemand& own) {
  return own.pod_set->count - own.pod_set->min_count.value_or(own.pod_set->count);
}

// Each pod set gives its part of the reduction, by its part of the slack. Rounding the running
// total makes the parts add up.
Counts reduced_counts(const Demand& demand, std::int64_t reduction, std::int64_t slack) {
  Counts counts;
  Int128 slack_so_far = 0;
  Int128 given = 0;
  for (const PodSetDemand& own : demand) {
    slack_so_far += slack_of(own);
    const auto part = static_cast<std::int32_t>(slack_so_far * reduction / slack - given);
    given += part;
    counts.push_back(std::min(own.count, own.pod_set->count - part));
  }
  return counts;
}

// The full size if it can act, else the size that a bisection finds, else the full size anyway.
// Success is not always monotone in the size, so the order of the probes is part of the rule.
Judgement judge_sizes(const Contender& contender, const Demand& demand, PassOptions options) {
  Judgement result = judge_once(contender, demand, options);
  std::int64_t slack = 0;
  for (const PodSetDemand& own : demand) slack += slack_of(own);
  if (result.can_act() || slack == 0) return result;

  std::int64_t low = 0;
  std::int64_t high = slack + 1;
  while (low < high) {
    const std::int64_t reduction = (low + high) / 2;
    options.counts = reduced_counts(demand, reduction, slack);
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
