#pragma once

#include <optional>
#include <vector>

#include "engine/admission/judge.h"
#include "engine/admission/line.h"

// The unit that a cluster queue puts forward in a round. Each function requires an active queue.
namespace sluice {

struct Entry {
  const TreeQueue* queue = nullptr;
  const Object* unit = nullptr;
  Judgement judgement;
  Duration time{};  // What it declares, where that orders the entries of different queues.

  TryOrder order() const { return {order_of(*unit), time}; }
};

struct Offer {
  std::optional<Entry> entry;
  bool unfinished = false;  // The budget ran out first; asking again goes on from there.
};

// Under BestEffortFIFO, the first ready unit without a hold that can act. Under StrictFIFO, the
// first ready unit, unless it has a hold or cannot fit. With backfill, the scope's head if that can
// act and is this queue's, and nothing if it is another's; else the first unit that may pass it.
Offer offer_of(const Books& books, const TreeQueue& queue, Timestamp now, const Budget& budget);

// The indexes that have the queue's ready units, in the order in which they are searched, less
// the units that an owner's cap or an array's limit holds back. Empty if the budget ran out before
// they were current.
struct IndexInLine {
  SearchIndex* index = nullptr;
  double usage = 0;
};
using Indexes = absl::InlinedVector<IndexInLine, 1>;
std::optional<Indexes> indexes_of(const Books& books, const TreeQueue& queue, const Budget& budget);

}  // namespace sluice
