#pragma once

#include <absl/container/btree_set.h>

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "engine/lifecycle/counters.h"
#include "engine/lifecycle/sweeps.h"

namespace sluice {

// What is left to do in one cohort tree. Each part waits until those above it are done.
struct TreeAgenda {
  Sweeps sweeps_to_reconcile;
  bool needs_round = false;
  absl::btree_set<Text> heads_to_explain;  // Of these StrictFIFO queues.
  std::vector<Key> to_explain;             // Pending units whose reason may be out of date.
  std::size_t explained = 0;               // How many of those are done.
  // The tree's quota has changed, and its queues from this one on have yet to be swept.
  std::optional<std::size_t> next_to_review;
  Sweeps sweeps_to_explain;

  bool is_noted = false;            // It is among Agenda::noted.
  bool is_left_over = false;        // A transaction has ended before its decisions were made.
  std::uint64_t round_version = 0;  // The tree's, at its last round.
  std::int64_t round_work = 0;      // What a round may do beyond its budget.

  bool may_decide_more() const { return needs_round || !sweeps_to_reconcile.empty(); }
};

// What the engine has yet to look at. It holds hints, never facts: an entry too many costs a look,
// and note_everything() covers whatever a restart has lost.
struct Agenda {
  using Trees = std::map<Key, TreeAgenda>;
  static const Key& no_tree();  // Stands for a root, for what belongs to none.

  std::deque<Key> to_reconcile;  // Before anything else, and in the same transaction.
  Trees trees;                   // By root. They take turns in this order.
  Key last_turn;
  std::vector<Key> noted;  // The roots that have been given work in this transaction.
  absl::btree_set<Text> noted_while_busy;  // The cluster queues of those that were left over.
  // Any unit may be out of date, so timers and rounds wait for the sweeps of no_tree().
  bool is_sweeping_everything = false;
  Sweeps finished_to_reconcile;  // Nothing waits for these, since they hold no quota.
  Counters counters;
  // The units that only blockAdmission keeps from a reservation, at most one for each tree.
  absl::btree_set<Key> awaiting_pods;

  bool has_work() const {
    return !to_reconcile.empty() || !trees.empty() || !finished_to_reconcile.empty();
  }

  void note(const Change& change, Books& books);
  void note_everything(Books& books);
  void admit_in(const ClusterQueueBook* queue, const Books& books);
  void explain(const Object& unit, Books& books);
  void review(const ClusterQueueBook& queue, TreeAgenda& tree);  // Its figures and its reasons.
  void end_transaction();

 private:
  TreeAgenda& of(const Key& root);
  TreeAgenda& of(const ClusterQueueBook* queue, const Books& books);
  void note_unit(const Change& change, Books& books);
  void note_class(const Key& key, const Books& books);
  void note_configuration(const Change& change, Books& books);
  void note_local_queue(const LocalQueueBook& queue, const Books& books);
  void note_cluster_queue(const ClusterQueueBook& queue, const Books& books, bool with_units);
};

}  // namespace sluice
