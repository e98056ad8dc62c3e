#pragma once

#include <absl/container/btree_set.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/books/endings.h"
#include "engine/books/queue_state.h"
#include "engine/books/victim_queues.h"

namespace sluice {

struct FlavorOffer {
  Text name;
  const FlavorSpec* spec = nullptr;  // Null if it is missing, which makes the queue inactive.
  std::vector<PairBook*> pairs;      // One for each of the group's resources.
};

struct GroupOffer {
  List<Text> resources;
  std::vector<FlavorOffer> flavors;
};

class CohortTree;
class Planner;
struct BackfillScope;
struct RoundState;

// A cluster queue with all that it refers to looked up.
struct TreeQueue {
  CohortTree* tree = nullptr;
  ClusterQueueBook* book = nullptr;
  const ClusterQueueSpec* spec = nullptr;  // An empty one if the queue is missing.
  QuotaNode* node = nullptr;
  BackfillScope* scope = nullptr;  // Null without backfill.
  bool active = false;
  bool orders_by_usage = false;  // Admission fair sharing applies.
  std::vector<GroupOffer> groups;
  std::vector<const PairBook*> pairs;  // One for each cell of the node.

  struct Place {
    std::size_t group = 0;
    std::size_t resource = 0;
  };
  std::optional<Place> place_of(const Text& resource) const;

  // Requires that the queue lists the pairs or has charged them.
  Needs needs_of(const Charge& charge) const;
  bool lists(const Pair& pair) const;
  const PairBook& pair_at(const Cell& own) const { return *pairs[&own - node->cells.data()]; }
  const PairBook* find_pair(const Cell& any) const;  // Null if it has no cell for that pair.

  bool takes_part() const { return active && !book->external; }  // In rounds.
  // Backfill takes the place of the queueing strategy.
  bool is_strict() const {
    return scope == nullptr && spec->queueing_strategy == QueueingStrategy::StrictFIFO;
  }
  bool reclaims() const {
    return spec->preemption.reclaim_within_cohort != PreemptionPolicy::Never;
  }
  // Whether units that differ only in their arrival may be judged differently.
  bool arrival_counts() const {
    return spec->preemption.within_cluster_queue == PreemptionPolicy::LowerOrNewerEqualPriority;
  }
  bool preempts() const {
    return reclaims() || spec->preemption.within_cluster_queue != PreemptionPolicy::Never;
  }
};

// Names a hold within its tree, oldest first: when it was taken, and the node of its queue.
using HoldId = std::pair<Revision, std::size_t>;

// Queues of one tree, each listed once.
class QueueSet {
 public:
  void add(const TreeQueue& queue);
  std::vector<const TreeQueue*> take();  // In the order in which they were added.
  bool empty() const { return queues_.empty(); }

 private:
  std::vector<const TreeQueue*> queues_;
  std::vector<bool> is_listed_;
};

// The cluster queues that have one plan between them: those at or below the highest node that asks
// for backfill.
struct BackfillScope {
  const QuotaNode* root = nullptr;
  bool is_shortest_first = false;
  std::vector<const TreeQueue*> queues;

  QueueSet changed;  // Their waiting units, since the planner last looked.
  // The planner makes and fills these when it first needs them. The tree keeps them current.
  std::optional<Endings> endings;
  std::shared_ptr<Planner> planner;

  bool is_cohort() const { return !root->is_queue; }
  bool ranks_by_time() const { return is_cohort() && is_shortest_first; }  // Its queues' entries.
};

// What the trees of a forest share.
struct TreeContext {
  const Objects& objects;
  WorkMeter meter;
  std::uint64_t last_version = 0;
};

// The cluster queues that share quota, ready for decisions. It is derived from the books, kept in
// step with their units and local queues, and thrown away when any other object that it was built
// from changes. A queue below a cycle of cohorts is a tree of its own and admits nothing.
class CohortTree {
 public:
  // What has happened since the last round.
  struct Changes {
    QueueSet queues;  // Their waiting or running units have changed.
    absl::btree_set<HoldId> holds;
    bool is_overdrawn = true;  // Some hold may no longer fit.
  };

  CohortTree(TreeContext& context, Key root, bool cyclic)
      : context_(context), root_(std::move(root)), cyclic_(cyclic) {}
  CohortTree(const CohortTree&) = delete;
  CohortTree& operator=(const CohortTree&) = delete;
  ~CohortTree();

  // From the root down, then seal().
  QuotaNode& add_cohort(const Text& name, QuotaNode* parent);
  void add_queue(ClusterQueueBook& book, QuotaNode* parent);
  void seal();

  const Key& root() const { return root_; }  // A cohort, or its only queue.
  bool is_cyclic() const { return cyclic_; }
  const QuotaTree& quota() const { return quota_; }
  const std::deque<TreeQueue>& queues() const { return queues_; }
  const TreeQueue& queue_at(std::size_t node) const { return *by_node_[node]; }
  // Those that list the cell's pair, or are charged for it.
  std::span<const TreeQueue* const> queues_with(const Cell& cell) const {
    return by_pair_[cell.number];
  }
  const QuotaNode* find_cohort(const Text& name) const;
  BackfillScope* scope_of(const QuotaNode& node) const { return scopes_by_node_[node.index]; }
  std::deque<BackfillScope>& scopes() { return scopes_; }
  const std::vector<BackfillScope*>& cohort_scopes() const { return cohort_scopes_; }
  WorkMeter& meter() const { return context_.meter; }

  // The books tell it of their changes with these.
  struct UsageChange {
    Load charged = 0;
    Load committed = 0;
    Load planned = 0;
  };
  void change_usage(const TreeQueue& queue, Cell& cell, UsageChange change);
  void note_hold(const TreeQueue& queue, Revision taken_at, int sign);
  void note_waiting_units(const TreeQueue& queue);
  void note_consumption(const TreeQueue& queue);
  void note_local_queue(const TreeQueue& queue, LocalQueueBook& local);

  // A version rises whenever a judgement could differ, and no other tree has had it. The last is
  // for a judgement that depends on that pair alone.
  std::uint64_t version() const { return version_; }
  std::uint64_t first_version() const { return first_version_; }
  std::uint64_t version_of(std::size_t pair) const { return pair_versions_[pair]; }
  std::uint64_t unused_version() { return ++context_.last_version; }  // For a plan's own.

  // As of the last refresh, which must not happen under a TemporaryUsage. Requires that some queue
  // reclaims.
  const VictimQueues& victim_queues() const { return *victim_queues_; }
  void refresh();

  // Rounds keep their indexes here, so that those go with the tree.
  Changes& changes() { return changes_; }
  std::shared_ptr<RoundState> round_state;

  // Has the units of this tree that have preempted, and perhaps more. Empty if that is unknown.
  std::optional<absl::btree_set<Revision>> marked;

 private:
  void join_scope(const QuotaNode& node, const ObjectPtr& object);
  void open_or_close(const TreeQueue& queue, LocalQueueBook& local) const;

  TreeContext& context_;
  Key root_;
  bool cyclic_;
  QuotaTree quota_;
  std::deque<TreeQueue> queues_;
  std::vector<const TreeQueue*> by_node_;
  std::vector<std::vector<const TreeQueue*>> by_pair_;
  std::map<Text, const QuotaNode*> cohorts_;
  std::deque<BackfillScope> scopes_;
  std::vector<BackfillScope*> scopes_by_node_;
  std::vector<BackfillScope*> cohort_scopes_;
  std::int64_t hold_count_ = 0;

  std::uint64_t first_version_ = 0;
  std::uint64_t version_ = 0;
  std::vector<std::uint64_t> pair_versions_;
  std::optional<VictimQueues> victim_queues_;
  QueueSet unrefreshed_;
  Changes changes_;
};

}  // namespace sluice
