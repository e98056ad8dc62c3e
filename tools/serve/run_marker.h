#pragma once

#include <string>
#include <utility>

#include "storage/db/directory.h"

namespace sluice {

// A file in the data directory that is there from a server's start until it has closed its store.
// So the next start can tell an operator of a crash that nobody saw. One thread at a time.
class RunMarker {
 public:
  explicit RunMarker(std::string data_directory) : directory_(std::move(data_directory)) {}

  // Requires the open store. The first call logs a warning if an earlier server has left the file.
  void set(Revision head);
  void clear();  // Only if it was set, since a server that could not start must leave another's.

 private:
  storage::Directory directory_;
  bool is_set_ = false;
};

}  // namespace sluice
