#pragma once

#include <string>

#include "storage/offline/restore.h"

namespace sluice::storage {

// Refuses one node's copy of a group's store, which a server outside the group must not write.
Result<> require_no_node(const std::string& directory);

// Makes such a copy a new incarnation, in place, since the group may go on without it. Refuses any
// other directory, and one that is in use.
Result<RestoreReport> leave_group(const std::string& directory, Timestamp now,
                                  const Progress& progress = {});

}  // namespace sluice::storage
