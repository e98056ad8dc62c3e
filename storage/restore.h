#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "storage/progress.h"
#include "storage/snapshot.h"

namespace sluice::storage {

class Disk;

// The newest state, the one at a revision, or the one at a time.
using Point = std::variant<std::monostate, Revision, Timestamp>;

// Expired if it is not kept.
Result<Revision> revision_of(Snapshot& snapshot, const Point& point);

// A store that starts from a state, with no history. Its revisions lie above all that the state's
// source can have given out, so every earlier watch expires; its objects keep theirs.
struct Incarnation {
  Uid id;
  Revision head{};
  std::uint64_t objects = 0;
};

struct RestoreOptions {
  std::string from;  // A backup, or a store.
  std::string directory;
  Point at;
  bool hold = false;  // Every cluster queue that is not stopped gets the stop policy Hold.

  // As in StoreOptions.
  std::shared_ptr<Disk> disk;
  Uid new_id;
};

struct RestoreReport {
  Incarnation store;
  Revision revision{};  // Of the state: the end of the last whole transaction up to the point.
  std::uint64_t queues_held = 0;
};

// Refuses a directory that is not empty. If it is interrupted, that is marked unfinished.
Result<RestoreReport> restore(const RestoreOptions& options, Timestamp now,
                              const Progress& progress = {});

// Refuses one node's copy of a group's store, which a server outside the group must not write.
Result<> require_no_node(const std::string& directory);

// Makes such a copy a new incarnation, in place, since the group may go on without it. Refuses any
// other directory, and one that is in use.
Result<RestoreReport> leave_group(const std::string& directory, Timestamp now,
                                  const Progress& progress = {});

}  // namespace sluice::storage
