#include "engine/explain/overview.h"

#include <algorithm>
#include <set>

#include "engine/books/books.h"

namespace sluice {
namespace {

// A hold is for quota that its victims still use, so it must not count too.
QuotaUse use_of(const Cell& cell) {
  const Amount used = saturate(cell.usage(UsageKind::Charged));
  const Amount idle = std::max<Amount>(0, cell.subtree - used);
  const Amount free = saturate(std::clamp<Load>(available(cell, UsageKind::Charged), 0, idle));
  return {.resource = cell.pair.resource,
          .flavor = cell.pair.flavor,
          .nominal = cell.subtree,
          .used = used,
          .borrowed = std::max<Amount>(0, used - cell.subtree),
          .lent = idle - free,
          .free = free};
}

NodeOverview overview_of_node(const CohortTree& tree, const QuotaNode& node) {
  NodeOverview shown{.name = node.name,
                     .parent = node.parent != nullptr ? node.parent->name : Text(),
                     .is_cohort = !node.is_queue};
  for (const Cell& cell : node.cells) shown.quotas.push_back(use_of(cell));
  if (!node.is_queue) return shown;
  const ClusterQueueBook& book = *tree.queue_at(node.index).book;
  shown.running = book.counts.reserving;
  for (const auto& [key, local] : book.local_queues) shown.waiting += local->queued;
  return shown;
}

void add_trees(Books& books, Overview& overview) {
  Forest& forest = books.forest();
  std::set<const CohortTree*> seen;
  std::size_t queues_shown = 0;
  for (const auto& [name, book] : forest.cluster_queues()) {
    if (overview.nodes.size() == Overview::nodes_max) break;
    if (!book.object) continue;
    const CohortTree& tree = *forest.in_tree(*forest.find_cluster_queue(name)).tree;
    if (!seen.insert(&tree).second) continue;
    for (const QuotaNode& node : tree.quota().nodes()) {
      if (overview.nodes.size() == Overview::nodes_max) break;
      overview.nodes.push_back(overview_of_node(tree, node));
      if (node.is_queue) ++queues_shown;
    }
  }
  overview.queues_left_out = books.objects().count(Kind::ClusterQueue) - queues_shown;
}

// Keeps `unit` if it is among the first. False means that none behind it is either.
bool keep_if_early(UnitsInOrder& first, QueueOrder order, const Object* unit) {
  first.insert({order, unit});
  if (first.size() <= Overview::waiting_max) return true;
  const auto last = std::prev(first.end());
  const bool is_kept = last->second != unit;
  first.erase(last);
  return is_kept;
}

void add_waiting(const Books& books, const OverviewQuery& query, Overview& overview) {
  UnitsInOrder first;
  for (const auto& [key, local] : books.forest().local_queues()) {
    if (local.queued == 0 || !query.covers(key.ns)) continue;
    overview.backlog += local.queued;
    const Text leads_to = local.cluster_queue != nullptr ? local.cluster_queue->name : Text();
    if (!query.cluster_queue.empty() && query.cluster_queue != leads_to) continue;
    overview.waiting_count += local.queued;
    for (const WaitingUnits* units : {&local.ready.units(), &local.backing_off}) {
      for (const auto& [order, waiting] : *units) {
        if (!keep_if_early(first, order, waiting.unit)) break;
      }
    }
  }
  for (const auto& [order, unit] : first) {
    overview.waiting.push_back(books.objects().find(unit->key()));
  }
}

}  // namespace

Overview overview_of(Books& books, const OverviewQuery& query) {
  Overview overview;
  add_trees(books, overview);
  add_waiting(books, query, overview);
  return overview;
}

}  // namespace sluice
