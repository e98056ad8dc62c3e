#include "engine/admission/entry_order.h"

#include <algorithm>

#include "engine/quota/share.h"

namespace sluice {
namespace {

// Lower goes first.
struct Score {
  bool borrows = false;
  Share share;
  QueueOrder order;

  auto operator<=>(const Score&) const = default;
};

Score score_at(const QuotaNode& node, const Entry& entry) {
  const Needs& needs = entry.judgement.assignment.needs;
  TemporaryUsage admitted;
  admitted.add(needs);
  const bool borrows = std::ranges::any_of(needs, [&](const Need& need) {
    return need.amount > 0 && node.find(need.cell->pair)->is_over();
  });
  return {borrows, share_of(node), order_of(*entry.unit)};
}

const Entry* knockout(std::span<const Entry> entries) {
  const auto& nodes = entries.front().queue->tree->quota().nodes();
  std::vector<const Entry*> promoted(nodes.size());
  std::vector<Score> scores(nodes.size());
  for (const Entry& entry : entries) promoted[entry.queue->node->index] = &entry;
  for (auto node = nodes.rbegin(); node->parent != nullptr; ++node) {
    const Entry* entry = promoted[node->index];
    if (entry == nullptr) continue;
    const std::size_t parent = node->parent->index;
    const Score score = score_at(*node, *entry);
    if (promoted[parent] == nullptr || score < scores[parent]) {
      promoted[parent] = entry;
      scores[parent] = score;
    }
  }
  return promoted.front();
}

}  // namespace

std::size_t first_entry(std::span<const Entry> entries, const Settings& settings) {
  if (entries.size() == 1) return 0;
  if (settings.fair_sharing) return knockout(entries) - entries.data();
  return std::ranges::min_element(entries, {}, rank_of) - entries.begin();
}

}  // namespace sluice
