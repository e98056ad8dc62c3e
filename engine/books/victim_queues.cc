#include "engine/books/victim_queues.h"

#include <algorithm>

#include "engine/books/cohort_tree.h"

namespace sluice {
namespace {

std::optional<VictimOrder> first_of(const VictimIndex& index) {
  if (index.units().empty()) return std::nullopt;
  return index.units().begin()->first;
}

// If so, no strategy lets a preemptor of the same share take any of them.
bool every_victim_lowers_share(const TreeQueue& queue) {
  const std::size_t users = queue.book->reserved.size() + queue.book->holds.size();
  const Excess before = excess_of(*queue.node);
  Excess after = before;
  for (const Cell& cell : queue.node->cells) {
    if (cell.is_over() && queue.pair_at(cell).positive_users == users) {
      after[cell.resource] = before[cell.resource] - 1;
    }
  }
  return share_at(*queue.node, after) < share_at(*queue.node, before);
}

}  // namespace

VictimQueues::VictimQueues(const QuotaTree& quota, bool with_shares)
    : with_shares_(with_shares),
      by_pair_(quota.root().cells.size()),
      nodes_(quota.nodes().size()) {}

void VictimQueues::update(const TreeQueue& queue) {
  const QuotaNode& node = *queue.node;
  const bool borrows = queue.active && node.is_over_on_any_pair();
  std::optional<Borrower> as_borrower;
  auto& firsts = nodes_[node.index].firsts;
  firsts.resize(node.cells.size());
  for (std::size_t i = 0; i < node.cells.size(); ++i) {
    const PairBook& pair = queue.pair_at(node.cells[i]);
    for (const auto& [sort, index] :
         {std::pair(Sort::Holds, &pair.holds), std::pair(Sort::Units, &pair.victims),
          std::pair(Sort::EvictedUnits, &pair.evicted_units)}) {
      const bool is_listed = sort == Sort::EvictedUnits ? queue.active : borrows;
      const std::optional<VictimOrder> first = is_listed ? first_of(*index) : std::nullopt;
      if (first && sort != Sort::EvictedUnits) {
        const Borrower with_it{0, true, sort == Sort::Units, *first, node.index};
        as_borrower = std::min(as_borrower.value_or(with_it), with_it);
      }
      std::optional<VictimOrder>& known = firsts[i][static_cast<std::size_t>(sort)];
      if (known == first) continue;
      Queues& queues = by_pair_[node.cells[i].number][static_cast<std::size_t>(sort)];
      if (known) queues.erase({*known, node.index});
      if (first) queues.insert({{*first, node.index}, &queue});
      known = first;
    }
  }
  if (with_shares_) update_shares(queue, as_borrower);
}

void VictimQueues::update_shares(const TreeQueue& queue, std::optional<Borrower> own) {
  for (const QuotaNode* node = queue.node; node->parent != nullptr; node = node->parent) {
    withdraw(*node);
    if (node->is_queue ? !own : !node->is_over_on_any_pair()) continue;
    const Load share = ordinal(share_of(*node));
    Borrower borrower = node->is_queue ? *own : Borrower{.node = node->index};
    borrower.negated_share = -share;
    enter(*node, borrower, node->is_queue && every_victim_lowers_share(queue) ? share - 1 : share);
  }
}

void VictimQueues::withdraw(const QuotaNode& node) {
  Node& own = nodes_[node.index];
  if (!own.as_borrower) return;
  Node& parent = nodes_[node.parent->index];
  parent.borrowers.erase(*own.as_borrower);
  parent.shares_to_match.erase(parent.shares_to_match.find(own.share_to_match));
  own.as_borrower.reset();
}

void VictimQueues::enter(const QuotaNode& node, const Borrower& borrower, Load share_to_match) {
  nodes_[node.index].as_borrower = borrower;
  nodes_[node.index].share_to_match = share_to_match;
  Node& parent = nodes_[node.parent->index];
  parent.borrowers.insert(borrower);
  parent.shares_to_match.insert(share_to_match);
}

Load VictimQueues::share_to_match(const QuotaNode& cohort) const {
  const auto& shares = nodes_[cohort.index].shares_to_match;
  return shares.empty() ? -1 : *shares.rbegin();
}

}  // namespace sluice
