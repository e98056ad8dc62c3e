#pragma once

#include <optional>
#include <vector>

#include "engine/admission/judge.h"

// The order in which the units of one cluster queue wait, over all of its local queues.
namespace sluice {

// Lower goes first.
struct LinePlace {
  double usage = 0;  // Of the local queue, under admission fair sharing.
  QueueOrder order;

  auto operator<=>(const LinePlace&) const = default;
};
LinePlace place_in_line(const Books& books, const TreeQueue& queue, const LocalQueueBook& local,
                        QueueOrder order);
// How many of the local queue's queued units come before that place.
std::size_t count_ahead(const Books& books, const TreeQueue& queue, const LocalQueueBook& local,
                        LinePlace place);

// What a cluster queue puts forward in a round.
struct Entry {
  const TreeQueue* queue = nullptr;
  const Object* unit = nullptr;
  Judgement judgement;
};

// Without fair sharing, the entry with the lowest goes first.
struct Rank {
  int borrowing_level = 0;
  QueueOrder order;

  auto operator<=>(const Rank&) const = default;
};
Rank rank_of(const Entry& entry);

struct Offer {
  std::optional<Entry> entry;
  bool unfinished = false;  // The budget ran out first; asking again goes on from there.
};

// Under BestEffortFIFO, the first ready unit without a hold that can act. Under StrictFIFO, the
// first ready unit, unless it has a hold or cannot fit. Requires an active queue.
Offer offer_of(const Books& books, const TreeQueue& queue, Budget& budget);

// False only if the queue has no unit that can act and goes before that rank. It judges none.
bool might_outrank(const Books& books, const TreeQueue& queue, Rank rival);

// The first ready unit, or null.
const Object* head_of(const Books& books, const TreeQueue& queue);

// Visits the queued units in order, ready or not, until `visit` returns false.
void visit_line(const Books& books, const TreeQueue& queue,
                const std::function<bool(const Object&)>& visit);

}  // namespace sluice
