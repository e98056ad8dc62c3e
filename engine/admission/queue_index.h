#pragma once

#include <deque>
#include <map>
#include <vector>

#include "engine/admission/rank.h"
#include "engine/admission/signal.h"
#include "engine/books/books.h"
#include "engine/books/threshold_map.h"

namespace sluice {

struct RankedQueue {
  Rank rank;
  const TreeQueue* queue = nullptr;
};

// Tells a round which queues of a tree it must look at.
//
// A queue is listed under triggers, one of which is met before any of its units can act, each with
// the lowest rank that the entry could then have. Both follow from the queue's own state, so the
// listing holds until the queue itself changes. Freed quota therefore leads to the one queue that
// gets it, and to none of the others that wait for it.
//
// The planners of the tree's cohorts must be up to date whenever it is used.
class QueueIndex {
 public:
  using Queues = ThresholdMap<RankedQueue>;
  using Heads = absl::btree_map<std::pair<Rank, std::size_t>, const TreeQueue*>;

  // The listed queues that hang from one cohort.
  struct Cohort {
    std::map<Signal, Queues> by_signal;
    // Those whose triggers have a time: by the threshold, and then by that time.
    std::map<Signal, std::map<Load, Queues>> by_amount;
    // StrictFIFO queues whose head, if it is blocked, has an effect on other entries.
    Heads heads;
  };

  explicit QueueIndex(CohortTree& tree) : tree_(tree), places_(tree.quota().nodes().size()) {}

  // Lists the queues that have changed, but for the last few: those tend to change again at once.
  // False if the budget runs out first.
  bool catch_up(const Books& books, const Budget& budget);
  const std::deque<const TreeQueue*>& unlisted() const { return unlisted_; }

  // By node. A cohort without listed queues may be missing.
  const std::map<std::size_t, Cohort>& cohorts() const { return cohorts_; }
  // The queue of the lowest rank whose trigger is met, or null.
  const RankedQueue* first_met(std::size_t cohort) const;

  // A round does one of these with each queue that it gets from first_met().
  void unlist(const TreeQueue& queue);
  void list_as_idle(const Books& books, const TreeQueue& queue);  // None of its units can act.

  static bool has_shielding_head(const Settings& settings, const TreeQueue& queue);

 private:
  struct Listing {
    Trigger trigger;
    Queues::Key key;
    Rank rank;
  };
  struct Place {
    bool is_unlisted = false;
    std::vector<Listing> listings;
    std::optional<Rank> head;
  };

  void withdraw(const TreeQueue& queue);
  bool list(const Books& books, const TreeQueue& queue, bool is_idle, const Budget& budget);
  void list_shape(const Books& books, const TreeQueue& queue, const Shape& shape,
                  const std::vector<SizeTree::Bound>& frontier, bool is_idle);
  void add(const TreeQueue& queue, const Trigger& trigger, const Rank& rank);

  CohortTree& tree_;
  std::vector<Place> places_;  // By node.
  std::deque<const TreeQueue*> unlisted_;
  std::map<std::size_t, Cohort> cohorts_;
  std::uint64_t last_key_ = 0;
};

}  // namespace sluice
