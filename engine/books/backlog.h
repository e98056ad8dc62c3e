#pragma once

#include <ext/pb_ds/assoc_container.hpp>
#include <memory>
#include <vector>

#include "engine/books/search_index.h"

namespace sluice {

// A map that also finds the unit at a position, and the position of a unit, in logarithmic time.
using WaitingUnits = __gnu_pbds::tree<QueueOrder, WaitingUnit, std::less<>, __gnu_pbds::rb_tree_tag,
                                      __gnu_pbds::tree_order_statistics_node_update>;

// The ready units of one local queue. It also keeps them in the index that is searched for them.
class Backlog {
 public:
  Backlog() = default;
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;
  ~Backlog() { end_move(); }

  void add(const Object& unit);
  void remove(const Object& unit);
  // Swaps in the unit's new version and returns true, if no search could tell the two apart.
  bool replace(const Object& before, const Object& after);

  const WaitingUnits& units() const { return units_; }

  // Null while the queue is closed.
  SearchIndex* index() const { return index_.get(); }
  // It takes no time, however many units there are: they move when either index catches up.
  void set_index(std::shared_ptr<SearchIndex> index);

 private:
  friend class SearchIndex;

  void move_next();
  void end_move();

  WaitingUnits units_;
  std::shared_ptr<SearchIndex> index_;
  std::vector<std::shared_ptr<SearchIndex>> moving_between_;  // Empty unless a move is under way.
  QueueOrder moved_until_;
};

}  // namespace sluice
