#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/model/unit_search.h"
#include "storage/unloaded.h"

namespace sluice::storage {

class ObjectCursor;

// Finds the newest finished units of a search, in bounded steps. One thread at a time.
//
// It walks back through their names by time, and looks up each unit whose name may match. If too
// many of those fail for their owner, queue or outcome, it reads all units in the order in which
// they are stored, which is several times as quick for each.
class FinishedSearch {
 public:
  // `local_queues` are those of the search's cluster queue, if it has one, in order.
  FinishedSearch(UnitSearch search, std::vector<Key> local_queues);

  // True once it is complete. Each step may have a newer snapshot.
  Result<bool> step(Snapshot& snapshot);
  std::vector<ObjectPtr> units() const;  // Newest first, and light.

 private:
  Result<> add_unfolded(Snapshot& snapshot, Cursor& live);
  Result<bool> walk_by_time(Snapshot& snapshot, Cursor& live);
  Result<bool> read_by_name(Snapshot& snapshot);

  bool may_have_units(std::string_view ns) const;
  bool takes_name(std::string_view name) const;  // As live::name_of() spells it.
  bool takes_definition(const Text& ns, const Text& owner, const Text& queue) const;
  Result<> add_if_taken(Snapshot& snapshot, const ObjectCursor& cursor);
  Result<> look_up(Snapshot& snapshot, const Key& unit);

  UnitSearch search_;
  std::vector<Key> local_queues_;
  std::map<FinishPlace, ObjectPtr> found_;
  std::size_t lookups_ = 0;
  std::string before_row_;  // How far the walk has come. Empty at the start.
  std::string from_id_;     // How far the reading has. Empty while it walks.
};

}  // namespace sluice::storage
