#include "net/monitor/cohort_figures.h"

#include <limits>

#include "engine/quota/share.h"

namespace sluice::monitor {
namespace {

constexpr std::size_t slice_members_max = 500;

// Of a queue, or summed over a subtree.
struct Reservations {
  std::map<Pair, Amount> amounts;
  std::int64_t admitted_units = 0;

  void add(const Reservations& member) {
    for (const auto& [pair, amount] : member.amounts) {
      amounts[pair] = saturating_add(amounts[pair], amount);
    }
    admitted_units += member.admitted_units;
  }
};

Reservations reservations_of(const QueueStatus& status) {
  Reservations reservations{.admitted_units = status.admitted_workloads};
  for (const FlavorUsage& flavor : status.flavors_reservation) {
    for (const ResourceUsage& used : flavor.resources) {
      if (used.total > 0) reservations.amounts[{flavor.name, used.name}] = used.total;
    }
  }
  return reservations;
}

// A quota tree like the engine's, which may be ahead of the disk or not be loaded at all.
class StoredTree {
 public:
  StoredTree(const service::Meter& meter, const Text& root) {
    add_cohort(meter, root, nullptr);
    for (std::size_t next = 0; next < nodes_.size();) {  // It grows on the way.
      QuotaNode* node = nodes_[next++];
      if (node->is_queue) continue;
      const service::MeteredCohort& cohort = meter.cohorts().at(node->name);
      for (const Text& name : cohort.cohorts) add_cohort(meter, name, node);
      for (const Text& name : cohort.queues) {
        add_queue(*meter.queues().at({Kind::ClusterQueue, {}, name}).object, node);
      }
    }
    tree_.seal();
    // Members come after their cohorts, so this goes from the leaves up.
    for (std::size_t i = nodes_.size() - 1; i > 0; --i) {
      if (nodes_[i]->is_queue) charge(*nodes_[i]);
      reservations_[nodes_[i]->parent->index].add(reservations_[i]);
    }
  }

  const std::vector<QuotaNode*>& nodes() const { return nodes_; }

  CohortSubtree subtree_of(const QuotaNode& cohort) const {
    const Reservations& reserved = reservations_[cohort.index];
    CohortSubtree subtree{.parent = cohort.parent != nullptr ? cohort.parent->name : Text(),
                          .root = nodes_.front()->name,
                          .admitted_units = reserved.admitted_units};
    for (const Cell& cell : cohort.cells) {
      const auto used = reserved.amounts.find(cell.pair);
      subtree.quotas.push_back({cell.pair.flavor, cell.pair.resource, cell.subtree,
                                used != reserved.amounts.end() ? used->second : 0});
    }
    return subtree;
  }

 private:
  void add_cohort(const service::Meter& meter, const Text& name, QuotaNode* parent) {
    const ObjectPtr& object = meter.cohorts().at(name).object;
    nodes_.push_back(
        &tree_.add_cohort(name, object ? object->spec_as<CohortSpec>() : CohortSpec(), parent));
    reservations_.emplace_back();
  }

  void add_queue(const Object& queue, QuotaNode* parent) {
    nodes_.push_back(
        &tree_.add_queue(queue.key().name, queue.spec_as<ClusterQueueSpec>(), parent, {}));
    reservations_.push_back(reservations_of(queue.status_as<QueueStatus>()));
  }

  void charge(QuotaNode& queue) {
    for (const auto& [pair, amount] : reservations_[queue.index].amounts) {
      // The counters may be a second older than the spec.
      Cell* cell = queue.find(pair);
      if (cell == nullptr) continue;
      add_usage(*cell, UsageKind::Planned, amount);
      add_usage(*cell, UsageKind::Committed, amount);
    }
  }

  QuotaTree tree_;
  std::vector<QuotaNode*> nodes_;  // These two are by a node's index.
  std::vector<Reservations> reservations_;
};

}  // namespace

bool CohortFigures::gather_slice(const service::Meter& meter) {
  std::size_t visited = 0;
  for (auto at = meter.cohorts().lower_bound(next_); at != meter.cohorts().end(); ++at) {
    if (visited >= slice_members_max) {
      next_ = at->first;
      return false;
    }
    visited += at->second.parent == nullptr ? gather_tree(meter, at->first) : 1;
  }
  return true;
}

std::size_t CohortFigures::gather_tree(const service::Meter& meter, const Text& root) {
  const StoredTree tree(meter, root);
  for (const QuotaNode* node : tree.nodes()) {
    if (!node->is_queue) cohorts_[node->name] = tree.subtree_of(*node);
    const Share share = share_of(*node);
    if (share == Share()) continue;
    shares_[{node->is_queue ? Kind::ClusterQueue : Kind::Cohort, {}, node->name}] =
        share.weightless ? std::numeric_limits<double>::quiet_NaN() : share.value;
  }
  return tree.nodes().size();
}

double CohortFigures::weighted_share(const Key& member) const {
  const auto found = shares_.find(member);
  return found != shares_.end() ? found->second : 0;
}

}  // namespace sluice::monitor
