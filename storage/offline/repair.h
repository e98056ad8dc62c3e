#pragma once

#include <string>
#include <vector>

#include "engine/model/change.h"
#include "storage/offline/incarnation.h"
#include "storage/offline/progress.h"

namespace sluice::storage {

struct LostChange {
  Revision revision{};
  Cause cause = Cause::Created;
  Key key;
};

struct RepairReport {
  Incarnation store;
  std::vector<std::string> damage;  // What was wrong, a line each.
  Revision revision{};              // Of the state that was salvaged.
  // The last revision of which there is any trace. Those after `revision` up to this are lost.
  Revision last_known{};
  // The journal's end or the high-water mark is gone, so later commits may be lost too.
  bool end_unknown = false;
  std::vector<LostChange> lost;  // Those of the lost changes that can still be read, in order.
};

// Makes a new store of the newest state that a damaged one's files add up to, as the journal's
// digest proves. The damaged one is only read, and must not be in use. Damaged if there is no
// such state.
Result<RepairReport> repair(const std::string& damaged, const std::string& directory, Timestamp now,
                            const Progress& progress = {});

}  // namespace sluice::storage
