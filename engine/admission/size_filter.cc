#include "engine/admission/size_filter.h"

#include <algorithm>

#include "engine/admission/assignment.h"
#include "engine/admission/backfill/plan.h"
#include "engine/admission/eligibility.h"

namespace sluice {
namespace {

// While the cohort has so much unused, the queue's borrowing limit binds whatever runs in the
// queue, and nothing else outside it counts. Empty if that is not so now.
std::optional<Load> unused_that_isolates(const TreeQueue& queue, const Cell& cell) {
  if (queue.reclaims() || cell.parent->parent != nullptr || cell.borrowing_limit == unlimited) {
    return std::nullopt;
  }
  const Load least = Load{cell.subtree} + cell.borrowing_limit -
                     std::max<Load>(cell.usage(UsageKind::Committed), cell.guaranteed);
  if (cell.subtree == unlimited || available(*cell.parent, UsageKind::Committed) < least) {
    return std::nullopt;
  }
  return least;
}

}  // namespace

SizeFilter::SizeFilter(const TreeQueue& queue, const Settings& settings,
                       std::span<const ShapePart> parts, const Plan* plan)
    : queue_(queue), settings_(settings), plan_(plan), has_parts_(!parts.empty()) {
  std::size_t size = 0;
  for (const ShapePart& part : parts) {
    add_choices(part, size);
    for (const Text& resource : part.resources) {
      if (must_be_covered(resource, settings) && !queue.place_of(resource)) {
        uncovered_.push_back(size);
      }
      ++size;
    }
  }
  if (parts.size() > 1) add_totals(parts);
}

// Only a unit that may preempt can make use of quota that is still on its way back.
UsageKind SizeFilter::usage_kind() const {
  return queue_.preempts() ? UsageKind::Planned : UsageKind::Committed;
}

Signal::Kind SizeFilter::quota_signal() const {
  return queue_.preempts() ? Signal::Kind::Planned : Signal::Kind::Unused;
}

void SizeFilter::add_choices(const ShapePart& part, std::size_t first_size) {
  for (const GroupOffer& group : queue_.groups) {
    if (std::ranges::find_first_of(group.resources, part.resources) == group.resources.end()) {
      continue;
    }
    queue_.tree->meter().add(Work::Step, group.flavors.size() * group.resources.size());
    Choice& choice = choices_.emplace_back();
    for (const FlavorOffer& flavor : group.flavors) {
      if (!is_eligible(*flavor.spec, part.placement)) continue;
      FlavorRequests& requests = choice.emplace_back();
      for (const PairBook* pair : flavor.pairs) {
        const auto resource = std::ranges::find(part.resources, pair->cell->pair.resource);
        if (resource == part.resources.end()) continue;
        requests.push_back({first_size + (resource - part.resources.begin()), pair,
                            available(*pair->cell, usage_kind())});
      }
    }
  }
}

void SizeFilter::add_totals(std::span<const ShapePart> parts) {
  std::size_t size = 0;
  for (const ShapePart& part : parts) {
    for (const Text& resource : part.resources) {
      if (queue_.place_of(resource)) totals_[resource].sizes.push_back(size);
      ++size;
    }
  }
  // A flavor that suits no pod set must not count, since the version does not follow it.
  for (const Choice& choice : choices_) {
    for (const FlavorRequests& requests : choice) {
      for (const Request& request : requests) {
        auto& pairs = totals_.at(request.pair->cell->pair.resource).pairs;
        if (std::ranges::count(pairs, request.pair) == 0) pairs.push_back(request.pair);
      }
    }
  }
}

std::optional<Triggers> SizeFilter::triggers_for(const Bound& units) const {
  Triggers triggers;
  if (check(units, &triggers)) return std::nullopt;
  return triggers;
}

bool SizeFilter::asks_for_uncovered(const Bound& units) const {
  return std::ranges::any_of(uncovered_, [&](std::size_t size) { return units.sizes[size] > 0; });
}

bool SizeFilter::might_be_planned(const Bound& units) const {
  const auto has_room = [&](const FlavorRequests& requests) {
    queue_.tree->meter().add(Work::Step);
    return std::ranges::all_of(requests, [&](const Request& request) {
      const Amount amount = units.sizes[request.size];
      return amount == 0 || amount <= room_in(*queue_.scope, *request.pair->cell, std::nullopt);
    });
  };
  return !asks_for_uncovered(units) && std::ranges::all_of(choices_, [&](const Choice& choice) {
    return std::ranges::any_of(choice, has_room);
  });
}

bool SizeFilter::check(const Bound& units, Triggers* triggers) const {
  if (asks_for_uncovered(units)) return false;
  const auto could_serve = [&](const FlavorRequests& requests) {
    queue_.tree->meter().add(Work::Step);
    return std::ranges::all_of(
        requests, [&](const Request& request) { return could_get(request, units, triggers); });
  };
  for (const Choice& choice : choices_) {
    if (std::ranges::none_of(choice, could_serve)) return false;
    if (triggers != nullptr) triggers->clear();
  }
  for (const auto& [resource, total] : totals_) {
    if (could_get_total(total, units)) continue;
    if (triggers != nullptr) add_version_triggers(*triggers);
    return false;
  }
  return true;
}

bool SizeFilter::could_get(const Request& request, const Bound& units, Triggers* triggers) const {
  const Amount amount = units.sizes[request.size];
  if (amount == 0) return true;
  if (amount <= request.unused) return could_pass_plan(request, units, triggers);
  Cell& cell = *request.pair->cell;
  if (amount > cell.potential) return false;
  Load at_home = 0;
  if (queue_.preempts()) {
    at_home = freeable_in(*request.pair, reaches(units.order, Whose::Own), amount - request.unused);
  }
  const Load missing = amount - request.unused - at_home;
  if (missing <= 0) return true;

  if (cell.parent == nullptr) return false;
  const Load from_parent = amount - at_home - cell.unused_guarantee(usage_kind());
  if (from_parent <= available(*cell.parent, usage_kind())) return false;  // Its own limit binds.
  if (could_reclaim(cell, units, amount, at_home, missing, triggers)) return true;
  // All of it would be unused quota of the cohort, and so a matter for the cohort's plan.
  const bool meets_plan =
      queue_.scope != nullptr && queue_.scope->is_cohort() && at_home == 0 && cell.guaranteed == 0;
  wait_for(quota_signal(), cell, from_parent, triggers,
           meets_plan ? std::optional(units.time) : std::nullopt);
  return false;
}

// For a request that fits now.
bool SizeFilter::could_pass_plan(const Request& request, const Bound& units,
                                 Triggers* triggers) const {
  Cell& cell = *request.pair->cell;
  const Amount amount = units.sizes[request.size];
  if (plan_ == nullptr || units.time <= plan_->time_left() || plan_->leaves(cell, amount)) {
    return true;
  }
  // A larger unit, or this one once less is unused, may preempt and so make quota spare.
  if (queue_.preempts() && freeable_in(*request.pair, reaches(units.order, Whose::Own), 1) > 0) {
    return true;
  }
  if (cell.parent != nullptr && could_reclaim(cell, units, amount, 0, 1, triggers)) return true;
  if (triggers != nullptr && amount <= cell.guaranteed) {
    add_version_triggers(*triggers);
  } else {
    wait_for(quota_signal(), cell, amount - cell.guaranteed, triggers, units.time);
  }
  return false;
}

bool SizeFilter::could_reclaim(Cell& cell, const Bound& units, Amount amount, Load at_home,
                               Load missing, Triggers* triggers) const {
  return queue_.reclaims() && has_right_to_reclaim(cell, amount, at_home, triggers) &&
         has_enough_victims(cell, missing, units.order, triggers) &&
         has_low_share(cell, amount, units.order, triggers);
}

bool SizeFilter::has_right_to_reclaim(const Cell& cell, Amount amount, Load at_home,
                                      Triggers* triggers) const {
  if (settings_.fair_sharing || amount <= cell.nominal - cell.usage() + at_home ||
      queue_.spec->preemption.borrow_within_cohort.policy != PreemptionPolicy::Never) {
    return true;
  }
  const QuotaNode& cohort = *cell.parent->node;
  if (cohort.parent == nullptr) return false;
  const Load room = amount - cell.unused_guarantee();
  if (room <= read_signal(*queue_.tree, cohort, {Signal::Kind::Room, cell.number})) return true;
  wait_for(Signal::Kind::Room, cell, room, triggers);
  return false;
}

bool SizeFilter::has_enough_victims(const Cell& cell, Load missing, QueueOrder order,
                                    Triggers* triggers) const {
  const Reaches others = reaches(order, Whose::Others);
  if (freeable_elsewhere(queue_, cell, others, missing) >= missing) return true;
  wait_for(Signal::Kind::Victim, cell, 1 - Load{others.units->priority}, triggers);
  return false;
}

// Whether fair sharing might let it take a first victim from another queue.
bool SizeFilter::has_low_share(Cell& cell, Amount amount, QueueOrder order,
                               Triggers* triggers) const {
  if (!settings_.fair_sharing || cell.usage() + amount <= cell.nominal) return true;
  // Victims of its own would lower its share.
  const Reaches own = reaches(order, Whose::Own);
  if (own.units && std::ranges::any_of(queue_.pairs, [&](const PairBook* pair) {
        return pair->victims.might_have(*own.units) || pair->holds.might_have(*own.holds);
      })) {
    return true;
  }
  Load own_share = 0;
  {
    TemporaryUsage arrived;
    arrived.add({{&cell, amount}});
    own_share = ordinal(share_of(*queue_.node));
    for (const QuotaNode* node = queue_.node; node->parent != nullptr; node = node->parent) {
      queue_.tree->meter().add(Work::Step, node->cells.size());
      const Load to_match = queue_.tree->victim_queues().share_to_match(*node->parent);
      if (ordinal(share_of(*node)) <= to_match) return true;
    }
  }
  wait_for(Signal::Kind::ShareToMatch, cell, own_share, triggers);
  if (queue_.node->parent->parent != nullptr)
    wait_for(Signal::Kind::CohortMayTake, cell, 1, triggers);
  return false;
}

bool SizeFilter::could_get_total(const Total& total, const Bound& units) const {
  Amount wanted = 0;
  for (const std::size_t size : total.sizes) wanted = saturating_add(wanted, units.sizes[size]);
  Load offered = 0;
  for (const PairBook* pair : total.pairs) {
    Load most = available(*pair->cell, usage_kind());
    most += freeable_in(*pair, reaches(units.order, Whose::Own), wanted - most);
    most +=
        freeable_elsewhere(queue_, *pair->cell, reaches(units.order, Whose::Others), wanted - most);
    offered += std::clamp<Load>(most, 0, pair->cell->potential);
  }
  return wanted <= offered;
}

void SizeFilter::wait_for(Signal::Kind kind, const Cell& cell, Load threshold, Triggers* triggers,
                          std::optional<Duration> time) const {
  if (triggers == nullptr) return;
  const bool is_of_shares =
      kind == Signal::Kind::ShareToMatch || kind == Signal::Kind::CohortMayTake;
  const Trigger trigger{{kind, is_of_shares ? 0 : cell.number}, threshold, time};
  if (is_met(*queue_.tree, *queue_.node->parent, trigger)) return add_version_triggers(*triggers);
  triggers->push_back(trigger);
}

Rank SizeFilter::rank_min(const Bound& units) const {
  const QuotaNode* cohort = queue_.node->parent;
  const bool by_time = queue_.scope != nullptr && queue_.scope->ranks_by_time();
  const TryOrder order(units.order, by_time ? units.time : Duration());
  if (cohort == nullptr) return {.order = order};
  // Without fair sharing, the level is taken with the victims gone.
  const Reaches own = settings_.fair_sharing ? Reaches{} : reaches(units.order, Whose::Own);
  const auto could_stay_home = [&](const FlavorRequests& requests) {
    return std::ranges::all_of(requests, [&](const Request& request) {
      const Cell& cell = *request.pair->cell;
      const Load excess = cell.usage() + units.sizes[request.size] - cell.nominal;
      return excess <= 0 || (settings_.fair_sharing && units.sizes[request.size] == 0) ||
             excess <= freeable_in(*request.pair, own, excess);
    });
  };
  const bool borrows = std::ranges::any_of(choices_, [&](const Choice& choice) {
    return std::ranges::none_of(choice, could_stay_home);
  });
  if (settings_.fair_sharing) return {borrows ? 1 : 0, share_min(units), order};
  return {.level = borrows ? cohort->height : 0, .order = order};
}

// With each resource taken from the flavor in which that adds least to what the queue borrows.
Share SizeFilter::share_min(const Bound& units) const {
  Excess excess = excess_of(*queue_.node);
  for (const Choice& choice : choices_) {
    if (choice.empty()) continue;
    for (std::size_t i = 0; i < choice.front().size(); ++i) {
      const Amount amount = units.sizes[choice.front()[i].size];
      Load idle = 0;
      for (const FlavorRequests& requests : choice) {
        idle = std::max(idle, requests[i].pair->cell->nominal - requests[i].pair->cell->usage());
      }
      excess[choice.front()[i].pair->cell->resource] += std::max<Load>(0, amount - idle);
    }
  }
  return share_at(*queue_.node, excess);
}

// Shares and the usage of local queues choose victims, and those follow every pair.
bool SizeFilter::depends_on_whole_tree() const {
  return !has_parts_ || (settings_.fair_sharing && queue_.reclaims()) ||
         (settings_.admission_fair_sharing && queue_.preempts());
}

std::uint64_t SizeFilter::version_at(const QuotaNode& node, Signal signal) const {
  return static_cast<std::uint64_t>(read_signal(*queue_.tree, node, signal));
}

std::uint64_t SizeFilter::version() const {
  if (depends_on_whole_tree()) return version_at(*queue_.node, {Signal::Kind::TreeVersion});
  std::uint64_t newest = queue_.tree->first_version();
  for (const Choice& choice : choices_) {
    for (const FlavorRequests& requests : choice) {
      for (const Request& request : requests) {
        newest = std::max(newest, version_at(*queue_.node, {Signal::Kind::PairVersion,
                                                            request.pair->cell->number}));
      }
    }
  }
  return newest;
}

void SizeFilter::add_version_triggers(Triggers& triggers) const {
  const auto is_version = [](const Trigger& trigger) {
    return trigger.signal.kind >= Signal::Kind::PairVersion;
  };
  if (std::ranges::any_of(triggers, is_version)) return;
  const auto add = [&](Signal signal) {
    triggers.push_back({signal, Load{version_at(*queue_.node->parent, signal)} + 1});
  };
  if (depends_on_whole_tree()) return add({Signal::Kind::TreeVersion});
  // A plan of the queue's own follows all of its pairs, and no signal shows it.
  if (queue_.scope != nullptr && !queue_.scope->is_cohort()) {
    for (const Cell& cell : queue_.node->cells) {
      if (const std::optional<Load> least = unused_that_isolates(queue_, cell)) {
        triggers.push_back({{Signal::Kind::Lack, cell.number}, 1 - *least});
      } else {
        add({Signal::Kind::PairVersion, cell.number});
      }
    }
    return;
  }
  for (const Choice& choice : choices_) {
    for (const FlavorRequests& requests : choice) {
      for (const Request& request : requests) {
        add({Signal::Kind::PairVersion, request.pair->cell->number});
      }
    }
  }
}

}  // namespace sluice
