#pragma once

#include <string>
#include <vector>

#include "net/replication/group_log.h"

namespace sluice::replication {

// Joins the log's pieces into the journal's entries.
class LogReader {
 public:
  explicit LogReader(const LogPosition& after) : position_(after) {}

  const LogPosition& position() const { return position_; }  // The end of the last whole entry.
  PieceName next() const { return {position_.commits + 1, pieces_taken_}; }

  // The entries that the state's pieces complete. Requires that these start at next(), above the
  // floor. Invalid if they are not the continuation of position().
  Result<std::vector<std::string>> take(const GroupState& state);

 private:
  LogPosition position_;
  std::uint64_t pieces_taken_ = 0;
  std::string unfinished_;
};

// For a node whose store is not a part of the history that etcd has.
tl::unexpected<Error> diverged(const LogPosition& own, const LogPosition& head);

}  // namespace sluice::replication
