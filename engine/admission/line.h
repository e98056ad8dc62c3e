#pragma once

#include <functional>
#include <vector>

#include "engine/books/books.h"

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

// The first ready unit that no cap or array holds back, or null.
const WaitingUnit* head_of(const Books& books, const TreeQueue& queue);

struct PlacedUnit {
  const Object* unit = nullptr;
  std::size_t in_cluster_queue = 0;  // Both count from 0.
  std::size_t in_local_queue = 0;
};

// The queued units in order, ready or not: those of one running local queue, or of all if that is
// null. The cost follows `limit` and the number of local queues, and not `offset`.
std::vector<PlacedUnit> page_of_line(const Books& books, const TreeQueue& queue,
                                     const LocalQueueBook* only, std::size_t offset,
                                     std::size_t limit);

}  // namespace sluice
