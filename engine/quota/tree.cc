#include "engine/quota/tree.h"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

Cell& cell_of(QuotaNode& node, const Pair& pair) {
  const auto place = std::ranges::lower_bound(node.cells, pair, {}, &Cell::pair);
  if (place != node.cells.end() && place->pair == pair) return *place;
  return *node.cells.insert(place, Cell{.pair = pair, .node = &node});
}

// Unlimited less anything finite is unlimited; unlimited less unlimited is nothing.
Amount quota_less(Amount a, Amount b) {
  if (a == unlimited) return b == unlimited ? 0 : unlimited;
  return std::max<Amount>(0, a - b);
}

Load excess_over_guarantee(const Cell& cell, UsageKind kind) {
  return std::max<Load>(0, cell.usage(kind) - cell.guaranteed);
}

// `usage_of` is asked once about each cell on the way up.
template <class UsageOf>
Load available_beside(const Cell& cell, UsageOf usage_of) {
  // Going up, `most` is the tightest borrowing limit so far and `guarantees` what is private below.
  Load guarantees = 0;
  std::optional<Load> most;
  const Cell* at = &cell;
  for (; at->parent != nullptr; at = at->parent) {
    const Load excess = usage_of(*at) - at->guaranteed;
    guarantees += std::max<Load>(0, -excess);
    if (at->borrowing_limit == unlimited) continue;
    const Load limit = guarantees + quota_less(at->subtree, at->guaranteed) -
                       std::max<Load>(0, excess) + at->borrowing_limit;
    most = std::min(most.value_or(limit), limit);
  }
  const Load from_root = guarantees + at->subtree - usage_of(*at);
  return std::min(most.value_or(from_root), from_root);
}

int depth_of(const QuotaNode& node) {
  int depth = 0;
  for (const QuotaNode* above = node.parent; above != nullptr; above = above->parent) ++depth;
  return depth;
}

}  // namespace

const Cell* QuotaNode::find(const Pair& pair) const {
  const auto place = std::ranges::lower_bound(cells, pair, {}, &Cell::pair);
  return place != cells.end() && place->pair == pair ? &*place : nullptr;
}

Cell* QuotaNode::find(const Pair& pair) {
  return const_cast<Cell*>(std::as_const(*this).find(pair));
}

const Cell* QuotaNode::find(std::size_t pair_number) const {
  const auto place = std::ranges::lower_bound(cells, pair_number, {}, &Cell::number);
  return place != cells.end() && place->number == pair_number ? &*place : nullptr;
}

bool QuotaNode::is_over_on_any_pair() const { return std::ranges::any_of(cells, &Cell::is_over); }

QuotaNode& QuotaTree::add(const Text& name, const List<ResourceGroup>& groups,
                          const Box<FairSharing>& sharing, QuotaNode* parent) {
  QuotaNode& node = nodes_.emplace_back();
  node.name = name;
  node.index = nodes_.size() - 1;
  node.parent = parent;
  if (parent != nullptr) parent->children.push_back(&node);
  if (sharing) node.weight = to_double(sharing->weight.value());
  for (const ResourceGroup& group : groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      for (const ResourceQuota& quota : flavor.resources) {
        const auto amount = [&](const Quantity& q) { return to_amount(quota.name, q.value()); };
        Cell& cell = cell_of(node, {flavor.name, quota.name});
        cell.listed = true;
        cell.nominal = cell.subtree = amount(quota.nominal_quota);
        if (quota.borrowing_limit) cell.borrowing_limit = amount(*quota.borrowing_limit);
        if (quota.lending_limit) cell.lending_limit = amount(*quota.lending_limit);
      }
    }
  }
  return node;
}

QuotaNode& QuotaTree::add_cohort(const Text& name, const CohortSpec& spec, QuotaNode* parent) {
  return add(name, spec.resource_groups, spec.fair_sharing, parent);
}

QuotaNode& QuotaTree::add_queue(const Text& name, const ClusterQueueSpec& spec, QuotaNode* parent,
                                std::span<const Pair> used) {
  QuotaNode& node = add(name, spec.resource_groups, spec.fair_sharing, parent);
  node.is_queue = true;
  for (const Pair& pair : used) cell_of(node, pair);
  return node;
}

void QuotaTree::limit_quota(const Pair& pair, Amount most) {
  std::vector<Cell*> cells;
  Load total = 0;
  for (QuotaNode& node : nodes_) {
    Cell* cell = node.find(pair);
    if (cell == nullptr) continue;
    cell->nominal = cell->subtree = std::min(cell->nominal, most);
    total += cell->nominal;
    cells.push_back(cell);
  }
  for (; total > most; --total) {
    Cell* largest = std::ranges::max(cells, {}, &Cell::nominal);
    largest->subtree = --largest->nominal;
  }
}

void QuotaTree::seal() {
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (node->parent == nullptr) continue;
    node->parent->height = std::max(node->parent->height, node->height + 1);
    for (Cell& cell : node->cells) {
      if (cell.lending_limit) cell.guaranteed = quota_less(cell.subtree, *cell.lending_limit);
      Cell& above = cell_of(*node->parent, cell.pair);
      above.subtree = saturating_add(above.subtree, quota_less(cell.subtree, cell.guaranteed));
    }
  }

  std::vector<Text> resources;
  for (QuotaNode& node : nodes_) {
    for (Cell& cell : node.cells) {
      if (node.parent == nullptr) {
        const auto known = std::ranges::find(resources, cell.pair.resource);
        cell.resource = static_cast<std::size_t>(known - resources.begin());
        if (known == resources.end()) resources.push_back(cell.pair.resource);
        cell.number = static_cast<std::size_t>(&cell - node.cells.data());
        cell.potential = cell.subtree;
      } else {
        cell.parent = node.parent->find(cell.pair);
        cell.resource = cell.parent->resource;
        cell.number = cell.parent->number;
        cell.potential = std::min(saturating_add(cell.guaranteed, cell.parent->potential),
                                  saturating_add(cell.subtree, cell.borrowing_limit));
      }
    }
    if (!node.is_queue) node.pools.resize(resources.size());
  }
  sum_pools();
}

void QuotaTree::sum_pools() {
  for (QuotaNode& node : nodes_) {
    if (node.is_queue) continue;
    for (const Cell& at_root : root().cells) {
      // Without a cell for the pair, a cohort has no limit on it and passes on what is above.
      const Cell* nearest = nullptr;
      for (const QuotaNode* above = &node; nearest == nullptr; above = above->parent) {
        nearest = above->find(at_root.pair);
      }
      node.pools[at_root.resource] += static_cast<double>(nearest->potential);
    }
  }
}

void add_usage(Cell& cell, UsageKind kind, Load change) {
  for (Cell* at = &cell; at != nullptr && change != 0; at = at->parent) {
    const Load excess_before = excess_over_guarantee(*at, kind);
    at->usages[static_cast<std::size_t>(kind)] += change;
    change = excess_over_guarantee(*at, kind) - excess_before;
  }
}

Load available(const Cell& cell, UsageKind kind) {
  return available_beside(cell, [kind](const Cell& at) { return at.usage(kind); });
}

Load available_if(const Cell& cell, const QuotaNode& scope, std::optional<UsageKind> kind) {
  std::optional<Load> difference;  // From planned usage, once the way has left the scope.
  return available_beside(cell, [&](const Cell& at) {
    Load usage = kind ? at.usage(*kind) : 0;
    if (difference) usage = at.usage() + *difference;
    if (difference || at.node == &scope) {
      difference =
          std::max<Load>(0, usage - at.guaranteed) - excess_over_guarantee(at, UsageKind::Planned);
    }
    return usage;
  });
}

Borrowing borrowing_for(const Cell& cell, Amount amount) {
  Load guarantees = 0;
  for (const Cell* at = &cell;; at = at->parent) {
    if (at->parent == nullptr) return {.level = at->node->height};
    if (at->usage() + amount - guarantees <= at->subtree) {
      return {.level = at->node->height, .contained = true};
    }
    guarantees += at->unused_guarantee();
  }
}

Load room_within(const Cell& cell, const QuotaNode& node) {
  Load guarantees = 0;
  const Cell* at = &cell;
  for (; at->node != &node; at = at->parent) guarantees += at->unused_guarantee();
  const Load room = at->subtree - at->usage();
  return room < 0 ? room : room + guarantees;
}

bool is_within(const QuotaNode& node, const QuotaNode& subtree) {
  const QuotaNode* at = &node;
  while (at != nullptr && at != &subtree) at = at->parent;
  return at != nullptr;
}

const QuotaNode& branch_towards(const QuotaNode& node, const QuotaNode& other) {
  const QuotaNode* mine = &node;
  const QuotaNode* theirs = &other;
  int deeper_by = depth_of(node) - depth_of(other);
  for (; deeper_by > 0; --deeper_by) mine = mine->parent;
  for (; deeper_by < 0; ++deeper_by) theirs = theirs->parent;
  for (; mine->parent != theirs->parent; theirs = theirs->parent) mine = mine->parent;
  return *mine;
}

Amount amount_of(const Needs& needs, const Cell* cell) {
  const auto* found = std::ranges::find(needs, cell, &Need::cell);
  return found == needs.end() ? 0 : found->amount;
}

void add_need(Needs& needs, Cell* cell, Amount amount) {
  auto* found = std::ranges::find(needs, cell, &Need::cell);
  if (found == needs.end()) {
    needs.push_back({cell, amount});
  } else {
    found->amount = saturating_add(found->amount, amount);
  }
}

bool fits(const Needs& needs, UsageKind kind) {
  return std::ranges::all_of(needs,
                             [&](const Need& need) { return fits(*need.cell, need.amount, kind); });
}

void add_usage(const Needs& needs, UsageKind kind, int sign) {
  for (const Need& need : needs) add_usage(*need.cell, kind, Load{need.amount} * sign);
}

TemporaryUsage::~TemporaryUsage() {
  for (const Step& step : steps_) add_usage(*step.cell, step.kind, -Load{step.change});
}

void TemporaryUsage::change(const Needs& needs, UsageKind kind, int sign) {
  for (const Need& need : needs) {
    steps_.push_back({need.cell, sign * need.amount, kind});
    add_usage(*need.cell, kind, steps_.back().change);
  }
}

}  // namespace sluice
