#include "engine/explain/shortage.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/admission/eligibility.h"
#include "engine/explain/wording.h"

namespace sluice::explain {
namespace {

// Of a tree's running units, for one list. Those of the lowest priority are met first.
constexpr std::size_t visits_max = 2000;

// The lowest cell that passes on less than its parent could give, or else the root's.
const Cell& binding_cell(const Cell& cell) {
  const Cell* at = &cell;
  while (at->parent != nullptr &&
         available(*at, UsageKind::Committed) == at->unused_guarantee(UsageKind::Committed) +
                                                     available(*at->parent, UsageKind::Committed)) {
    at = at->parent;
  }
  return *at;
}

bool is_at_or_below(const QuotaNode& node, const QuotaNode& top) {
  const QuotaNode* at = &node;
  while (at != nullptr && at != &top) at = at->parent;
  return at != nullptr;
}

Text why_unsuitable(const FlavorSpec& flavor, const Box<Placement>& placement) {
  if (const Taint* taint = untolerated_taint(flavor, placement)) {
    return fmt::format("the pods do not tolerate its taint {}", taint->key);
  }
  if (matches_nodes(flavor, placement)) return {};
  return "its node labels contradict the pods' selector or affinity";
}

ResourceStanding standing_in(const Cell& cell, Amount requested) {
  const Cell& binding = binding_cell(cell);
  const bool has_room = requested != unlimited && fits(cell, requested, UsageKind::Committed);
  const Load missing = Load{requested} - available(cell, UsageKind::Committed);
  return {
      .name = cell.pair.resource,
      .requested = requested,
      .free = unused_quota(cell),
      .missing = has_room ? 0 : saturate(std::max<Load>(1, missing)),
      .capacity = cell.potential,
      .limit = binding.parent != nullptr ? QuotaField::BorrowingLimit : QuotaField::NominalQuota,
      .limited_by = key_of(*binding.node)};
}

// `taken` is what the earlier pod sets would take, and gets this one's part.
Choice choice_in(const GroupOffer& group, const PodSetDemand& own, Needs& taken) {
  Choice choice;
  Needs nearest_needs;
  for (const FlavorOffer& offer : group.flavors) {
    FlavorStanding flavor{own.pod_set->name, offer.name,
                          why_unsuitable(*offer.spec, own.pod_set->pod.placement)};
    Needs needs;
    for (const PairBook* pair : offer.pairs) {
      const ResourceAmount* request = find_named(own.per_pod, pair->cell->pair.resource);
      if (request == nullptr || !flavor.unsuitable.empty()) continue;
      needs.push_back({pair->cell, saturating_multiply(request->amount, own.count_min())});
      const Amount earlier = amount_of(taken, pair->cell);
      flavor.resources.push_back(
          standing_in(*pair->cell, saturating_add(earlier, needs.back().amount)));
    }
    if (!needs.empty() &&
        (!choice.nearest ||
         distance(scarcest(flavor)) < distance(scarcest(choice.flavors[*choice.nearest])))) {
      choice.nearest = choice.flavors.size();
      nearest_needs = std::move(needs);
    }
    choice.flavors.push_back(std::move(flavor));
  }
  for (const Need& need : nearest_needs) add_need(taken, need.cell, need.amount);
  return choice;
}

// The pairs that a flavor is short of, and the nodes below which their use matters.
struct Scarcity {
  std::vector<Pair> pairs;  // The scarcest first.
  std::vector<const QuotaNode*> tops;

  Scarcity(const TreeQueue& queue, const FlavorStanding& flavor) {
    const auto add = [&](const ResourceStanding& resource) {
      const Pair pair{flavor.name, resource.name};
      if (resource.missing == 0 || std::ranges::count(pairs, pair) > 0) return;
      pairs.push_back(pair);
      tops.push_back(binding_cell(*queue.node->find(pair)).node);
    };
    add(scarcest(flavor));
    std::ranges::for_each(flavor.resources, add);
  }

  const Cell* cell_in(const QuotaNode& node, std::size_t index) const {
    return is_at_or_below(node, *tops[index]) ? node.find(pairs[index]) : nullptr;
  }
};

Amount amount_in(const Charge& charge, const Pair& pair) {
  const auto* found = std::ranges::find(charge, pair, &PairAmount::pair);
  return found != charge.end() ? found->amount : 0;
}

template <class T>
using Weighed = std::vector<std::pair<Load, T>>;

template <class T>
void keep_heaviest(Weighed<T>& items) {
  std::ranges::stable_sort(items, std::greater(), &std::pair<Load, T>::first);
  items.resize(std::min(items.size(), units_listed_max));
}

List<QueueUse> uses_of(const TreeQueue& own, const Scarcity& scarcity) {
  Weighed<QueueUse> uses;
  for (const QuotaNode& node : own.tree->quota().nodes()) {
    QueueUse use{key_of(node)};
    Load weight = 0;
    for (std::size_t i = 0; i < scarcity.pairs.size(); ++i) {
      const Cell* cell = scarcity.cell_in(node, i);
      if (cell == nullptr) continue;
      const Text& resource = cell->pair.resource;
      const Load used = node.is_queue ? cell->usage(UsageKind::Committed) : 0;
      const Load withheld =
          is_at_or_below(*own.node, node) ? 0 : cell->unused_guarantee(UsageKind::Committed);
      if (used == 0 && withheld == 0) continue;
      add_to(use.used, resource, saturate(cell->usage(UsageKind::Committed)));
      add_to(use.nominal, resource, cell->nominal);
      if (withheld > 0) add_to(use.withheld, resource, saturate(withheld));
      if (i == 0) weight = used + withheld;
    }
    if (!use.used.empty()) uses.emplace_back(weight, std::move(use));
  }
  keep_heaviest(uses);
  List<QueueUse> listed;
  for (auto& [weight, use] : uses) listed.push_back(std::move(use));
  return listed;
}

}  // namespace

std::vector<Choice> choices_of(const Contender& contender) {
  TemporaryUsage own_hold_gone;
  if (const Box<Hold>& hold = status_of(contender.unit).hold) {
    own_hold_gone.remove(contender.queue.needs_of(charge_of(contender.unit, hold->admission)),
                         UsageKind::Committed);
  }
  std::vector<Choice> choices;
  Needs taken;
  for (const PodSetDemand& own : demand_of(contender.unit, contender.books.settings().resources)) {
    const auto is_requested = [&](const Text& name) {
      return find_named(own.per_pod, name) != nullptr;
    };
    for (const GroupOffer& group : contender.queue.groups) {
      if (std::ranges::any_of(group.resources, is_requested)) {
        choices.push_back(choice_in(group, own, taken));
      }
    }
  }
  return choices;
}

std::pair<bool, double> distance(const ResourceStanding& resource) {
  if (resource.missing == 0) return {false, 0};
  const bool never = resource.requested > resource.capacity;
  const Amount lacking = never ? resource.requested - resource.capacity : resource.missing;
  return {never, static_cast<double>(lacking) / static_cast<double>(resource.requested)};
}

bool is_short(const FlavorStanding& flavor) {
  return !flavor.resources.empty() && scarcest(flavor).missing > 0;
}

const ResourceStanding& scarcest(const FlavorStanding& flavor) {
  return *std::ranges::max_element(flavor.resources, {}, distance);
}

void add_holders(const Inquiry& inquiry, Books& books, const Contender& contender,
                 FlavorStanding& flavor) {
  if (!is_short(flavor)) return;
  const Scarcity scarcity(contender.queue, flavor);
  flavor.queues = uses_of(contender.queue, scarcity);

  const Pair& pair = scarcity.pairs.front();
  std::vector<const ClusterQueueBook*> queues;
  for (const TreeQueue& queue : contender.queue.tree->queues()) {
    const Cell* cell = scarcity.cell_in(*queue.node, 0);
    if (cell == nullptr || cell->usage(UsageKind::Committed) == 0) continue;
    queues.push_back(queue.book);
    flavor.holder_count += static_cast<std::int64_t>(queue.book->pairs.at(pair).users);
  }
  Weighed<const Object*> holders;
  const auto visit = [&](const Object& unit, const Admission& admission) {
    const Amount amount = amount_in(charge_of(unit, admission), pair);
    if (amount > 0 && &unit == &contender.unit) --flavor.holder_count;
    if (amount > 0 && &unit != &contender.unit) holders.emplace_back(amount, &unit);
  };
  for (const ClusterQueueBook* queue : queues) {
    std::size_t visits = std::max<std::size_t>(1, visits_max / queues.size());
    for (const auto& [taken_at, unit] : queue->holds)
      visit(*unit, status_of(*unit).hold->admission);
    for (auto at = queue->reserved.rbegin(); at != queue->reserved.rend() && visits-- > 0; ++at) {
      visit(*at->second, *status_of(*at->second).admission);
    }
  }
  keep_heaviest(holders);
  for (const auto& [amount, unit] : holders) {
    flavor.holders.push_back(summarize(inquiry, books, *unit));
  }
}

std::vector<const Object*> evicted_from(const CohortTree& tree, const std::vector<Pair>& pairs) {
  std::vector<const Object*> evicted;
  std::size_t visits = 10 * visits_max;  // Each is cheap, unless the unit is evicted.
  for (const TreeQueue& queue : tree.queues()) {
    Load unseen = 0;
    for (const Pair& pair : pairs) {
      const auto book = queue.book->pairs.find(pair);
      if (book != queue.book->pairs.end()) unseen += book->second.evicted;
    }
    const UnitsInOrder& units = queue.book->reserved;
    for (auto at = units.rbegin(); at != units.rend() && unseen > 0 && visits > 0; ++at, --visits) {
      const Object& unit = *at->second;
      if (!is_evicted(unit)) continue;
      const Charge charge = charge_of(unit, *status_of(unit).admission);
      const Load before = unseen;
      for (const Pair& pair : pairs) unseen -= amount_in(charge, pair);
      if (unseen < before) evicted.push_back(&unit);
    }
  }
  return evicted;
}

}  // namespace sluice::explain
