#pragma once

#include <vector>

#include "engine/model/unit_search.h"

namespace sluice {

struct SearchStep {
  std::vector<ObjectPtr> units;  // In order, and at most the search's limit.
  SearchPlace reached;           // In the group Finished once the engine has no more to look at.
  // Then, for the search of the finished units: those that lead to its cluster queue, in order.
  std::vector<Key> local_queues;
};

class Books;

// Goes on with a search among the units that have not finished. It looks at a bounded number of
// them, and at each queue.
SearchStep search_step(const Books& books, const UnitSearch& search);

SearchPlace search_place_of(const Object& unit);

}  // namespace sluice
