#pragma once

#include <string>
#include <vector>

#include "net/replication/group_log.h"

namespace sluice::replication {

// Joins the log's pieces into the journal's entries.
class LogReader {
 public:
  explicit LogReader(const Place& after) : place_(after) {}

  const Place& place() const { return place_; }  // The end of the last whole entry.
  PieceName next() const { return {place_.commits + 1, pieces_taken_}; }

  // The entries that the state's pieces complete. Requires that these start at next(), above the
  // floor. Invalid if they are not the continuation of place().
  Result<std::vector<std::string>> take(const GroupState& state);

 private:
  Place place_;
  std::uint64_t pieces_taken_ = 0;
  std::string unfinished_;
};

// For a node whose store is not a part of the history that etcd has.
tl::unexpected<Error> parted_ways(const Place& own, const Place& head);

}  // namespace sluice::replication
