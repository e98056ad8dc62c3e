#include "engine/admission/entry_order.h"

#include <algorithm>

namespace sluice {
namespace {

Rank share_rank_at(const QuotaNode& node, const Entry& entry) {
  entry.queue->tree->meter().add(Work::Step, 1 + node.cells.size());
  const Needs& needs = entry.judgement.assignment.needs;
  TemporaryUsage admitted;
  admitted.add(needs);
  const bool borrows = std::ranges::any_of(needs, [&](const Need& need) {
    return need.amount > 0 && node.find(need.cell->number)->is_over();
  });
  return {borrows ? 1 : 0, share_of(node), entry.order()};
}

}  // namespace

Rank rank_of(const Entry& entry, const Settings& settings) {
  if (settings.fair_sharing) return share_rank_at(*entry.queue->node, entry);
  return {.level = entry.judgement.assignment.level, .order = entry.order()};
}

EntryOrder::EntryOrder(std::span<const Entry> entries, const Settings& settings)
    : is_knockout_(settings.fair_sharing && entries.size() > 1) {
  for (const Entry& entry : entries) {
    by_cohort_[cohort_of(entry)].emplace_back(rank_of(entry, settings), &entry);
  }
  for (auto& [cohort, ranked] : by_cohort_)
    std::ranges::sort(ranked, std::greater(), &Ranked::first);
}

std::size_t EntryOrder::cohort_of(const Entry& entry) const {
  return is_knockout_ ? entry.queue->node->parent->index : 0;
}

const Entry& EntryOrder::next() {
  std::map<std::size_t, Ranked> promoted;
  for (const auto& [cohort, ranked] : by_cohort_) promoted[cohort] = ranked.back();
  // A parent's node comes before its children's, and the root's is the first.
  while (promoted.rbegin()->first != 0) {
    const auto [cohort, winner] = *promoted.rbegin();
    promoted.erase(cohort);
    const QuotaNode& node = winner.second->queue->tree->quota().nodes()[cohort];
    const Ranked above{share_rank_at(node, *winner.second), winner.second};
    Ranked& rival = promoted.try_emplace(node.parent->index, above).first->second;
    if (above.first < rival.first) rival = above;
  }
  const Entry& entry = *promoted.at(0).second;
  const auto from = by_cohort_.find(cohort_of(entry));
  from->second.pop_back();
  if (from->second.empty()) by_cohort_.erase(from);
  return entry;
}

}  // namespace sluice
