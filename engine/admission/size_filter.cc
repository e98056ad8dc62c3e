#include "engine/admission/size_filter.h"

#include <algorithm>

#include "engine/admission/assignment.h"
#include "engine/admission/eligibility.h"

namespace sluice {

SizeFilter::SizeFilter(const TreeQueue& queue, const Settings& settings,
                       std::span<const ShapePart> parts)
    : queue_(queue), settings_(settings), has_parts_(!parts.empty()) {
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

bool SizeFilter::check(const Bound& units, Triggers* triggers) const {
  if (std::ranges::any_of(uncovered_, [&](std::size_t size) { return units.sizes[size] > 0; })) {
    return false;
  }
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
  if (amount == 0 || amount <= request.unused) return true;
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
  if (queue_.reclaims() && has_right_to_reclaim(cell, amount, at_home, triggers) &&
      has_enough_victims(cell, missing, units.order, triggers) &&
      has_low_share(cell, amount, units.order, triggers)) {
    return true;
  }
  wait_for(queue_.preempts() ? Signal::Kind::Planned : Signal::Kind::Unused, cell, from_parent,
           triggers);
  return false;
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

void SizeFilter::wait_for(Signal::Kind kind, const Cell& cell, Load threshold,
                          Triggers* triggers) const {
  if (triggers == nullptr) return;
  const bool is_of_shares =
      kind == Signal::Kind::ShareToMatch || kind == Signal::Kind::CohortMayTake;
  const Signal signal{kind, is_of_shares ? 0 : cell.number};
  if (read_signal(*queue_.tree, *queue_.node->parent, signal) >= threshold) {
    return add_version_triggers(*triggers);
  }
  triggers->push_back({signal, threshold});
}

Rank SizeFilter::rank_min(const Bound& units) const {
  const QuotaNode* cohort = queue_.node->parent;
  if (cohort == nullptr) return {.order = units.order};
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
  if (settings_.fair_sharing) return {borrows ? 1 : 0, share_min(units), units.order};
  return {.level = borrows ? cohort->height : 0, .order = units.order};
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

std::uint64_t SizeFilter::version() const {
  if (depends_on_whole_tree()) return queue_.tree->version();
  std::uint64_t newest = queue_.tree->first_version();
  for (const Choice& choice : choices_) {
    for (const FlavorRequests& requests : choice) {
      for (const Request& request : requests) {
        newest = std::max(newest, queue_.tree->version_of(request.pair->cell->number));
      }
    }
  }
  return newest;
}

void SizeFilter::add_version_triggers(Triggers& triggers) const {
  const CohortTree& tree = *queue_.tree;
  const auto is_version = [](const Trigger& trigger) {
    return trigger.signal.kind >= Signal::Kind::PairVersion;
  };
  if (std::ranges::any_of(triggers, is_version)) return;
  if (depends_on_whole_tree()) {
    return triggers.push_back({{Signal::Kind::TreeVersion}, Load{tree.version()} + 1});
  }
  for (const Choice& choice : choices_) {
    for (const FlavorRequests& requests : choice) {
      for (const Request& request : requests) {
        const std::size_t pair = request.pair->cell->number;
        triggers.push_back({{Signal::Kind::PairVersion, pair}, Load{tree.version_of(pair)} + 1});
      }
    }
  }
}

}  // namespace sluice
