#pragma once

#include <absl/container/btree_set.h>

#include <deque>
#include <vector>

#include "engine/lifecycle/counters.h"
#include "engine/lifecycle/sweeps.h"

namespace sluice {

// What the engine has yet to look at. It holds hints, never facts: an entry too many costs a look,
// and note_everything() covers whatever a restart has lost.
struct Agenda {
  // In the order of their turns.
  std::deque<Key> to_reconcile;
  Sweeps sweeps_to_reconcile;
  std::vector<Text> to_admit;  // Cluster queues, standing for their trees; the last goes first.
  std::deque<Key> to_explain;  // Pending units whose reason may be out of date.
  Sweeps sweeps_to_explain;
  Counters counters;

  // The units that only blockAdmission keeps from a reservation, at most one for each tree.
  absl::btree_set<Key> awaiting_pods;

  bool has_work() const;

  void note(const Change& change, Books& books);
  void note_everything(Books& books);
  void admit_in(const ClusterQueueBook* queue);

 private:
  void note_unit(const Change& change, Books& books);
  void note_configuration(const Change& change, Books& books);
  void note_local_queue(const LocalQueueBook& queue, bool with_units);
  void note_cluster_queue(const ClusterQueueBook& queue, bool with_units);
};

}  // namespace sluice
