#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/books/books.h"

// Who could be preempted for a unit, in the order in which they would be.
namespace sluice {

// A waiting unit, and the queue in which it is judged.
struct Contender {
  const Books& books;
  const TreeQueue& queue;
  const Object& unit;
};

using Contested = std::span<const Cell* const>;  // Cells of the contender's queue.

struct Candidate {
  const Object* unit = nullptr;
  const TreeQueue* queue = nullptr;
  bool is_hold = false;
  VictimOrder order;

  Needs usage() const;
};

// Between candidates of different queues.
bool goes_before(const Candidate& a, const Candidate& b);

// What the preemptor's policy lets a unit at that place in line take in `target`, if anything.
std::optional<Reach> reach_into(const TreeQueue& own, QueueOrder order, const TreeQueue& target);

// At least what preemption in `target` could free of the pair for such a unit, or else `enough`.
Load freeable_in(const TreeQueue& own, QueueOrder order, const TreeQueue& target, const Pair& pair,
                 Load enough);
// The same over all the other queues of the tree.
Load freeable_elsewhere(const TreeQueue& own, QueueOrder order, const Pair& pair, Load enough);

bool is_over_on_any(const QuotaNode& node, Contested contested);

// The candidates of one cluster queue: holds, then units. They are drawn from the index one by one,
// so that choosing a victim does not cost more for there being many.
class CandidateStream {
 public:
  CandidateStream(const Contender& contender, const TreeQueue& target, Contested contested,
                  const Reach& reach);
  explicit CandidateStream(const Candidate& only) : target_(only.queue), head_(only) {}

  const TreeQueue& queue() const { return *target_; }
  bool empty() const { return !head_; }
  const Candidate& front() const { return *head_; }
  void pop();
  void clear() { head_.reset(); }

 private:
  struct Cursor {
    VictimIndex::Units::const_iterator at;
    VictimIndex::Units::const_iterator end;
    std::int64_t priority_end;
  };

  void list_holds(const Contender& contender, Contested contested);
  void sort_listed(const Books& books);
  std::optional<Candidate> next_unit();

  const TreeQueue* target_;
  Reach reach_;
  std::optional<Candidate> head_;
  std::vector<Candidate> listed_;  // Last to first. These come before the cursors'.
  absl::InlinedVector<Cursor, 2> cursors_;
};

}  // namespace sluice
