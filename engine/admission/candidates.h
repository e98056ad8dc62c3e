#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/books/books.h"

// Who could be preempted for a unit, in the order in which they would be.
namespace sluice {

struct Plan;

// A waiting unit, and the queue in which it is judged.
struct Contender {
  const Books& books;
  const TreeQueue& queue;
  const Object& unit;
  const Plan* outlasts = nullptr;  // It may take only what this plan leaves spare.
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

// What a preemptor may take in one queue. Empty means none of that sort.
struct Reaches {
  std::optional<Reach> holds;
  std::optional<Reach> units;
};

enum class Whose : std::uint8_t { Own, Others };

// What the policies of `own` allow a unit at that place in line.
Reaches reaches_of(const Settings& settings, const TreeQueue& own, QueueOrder order, Whose whose);
Reaches reaches_of(const Contender& contender, Whose whose);

// At least what preemption could free of the pair, or else at least `enough`.
Load freeable_in(const PairBook& pair, const Reaches& reaches, Load enough);
// The same over the other queues of the tree.
Load freeable_elsewhere(const TreeQueue& own, const Cell& cell, const Reaches& reaches,
                        Load enough);

bool is_over_on_any(const QuotaNode& node, Contested contested);

// Whether an evicted unit that is still charged would be a candidate, had it not been evicted.
bool could_have_evicted(const Contender& contender, Contested contested);

// The candidates of one cluster queue: holds, then units. They are drawn from the index one by one,
// so that choosing a victim does not cost more for there being many.
class CandidateStream {
 public:
  CandidateStream(const Books& books, const TreeQueue& target, Contested contested,
                  const Reaches& reaches);
  explicit CandidateStream(const Candidate& only) : target_(only.queue), head_(only) {}

  const TreeQueue& queue() const { return *target_; }
  bool empty() const { return !head_; }
  const Candidate& front() const { return *head_; }
  void pop();
  void clear() { head_.reset(); }

 private:
  struct Cursor {
    bool is_hold = false;
    double local_usage = 0;  // Under admission fair sharing.
    Reach reach;
    std::int64_t priority_end = 0;
    VictimIndex::Units::const_iterator at;
    VictimIndex::Units::const_iterator end;

    bool is_done() const { return at == end || at->first.priority >= priority_end; }
    auto key() const { return std::tuple(!is_hold, -local_usage, at->first); }
  };

  void add_cursors(const Books& books, const VictimIndex& index, bool is_hold, const Reach& reach);

  const TreeQueue* target_;
  std::optional<Candidate> head_;
  absl::InlinedVector<Cursor, 2> cursors_;
};

}  // namespace sluice
