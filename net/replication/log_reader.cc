#include "net/replication/log_reader.h"

#include <fmt/core.h>

#include <utility>

#include "storage/journal_entry.h"

namespace sluice::replication {

Result<std::vector<std::string>> LogReader::take(const GroupState& state) {
  std::vector<std::string> entries;
  const PieceName first = next();
  for (const Piece& piece : state.pieces) {
    // A leader that fell in the middle of a large commit leaves pieces that never count.
    if (piece.name.commit > state.head.commits || piece.name < next()) continue;
    if (piece.name != next()) break;
    unfinished_ += piece.bytes;
    ++pieces_taken_;
    if (!piece.is_last) continue;

    const Result<storage::EntryHeader> header = storage::unpack_header(unfinished_);
    if (!header || header->first != sluice::next(place_.revision) ||
        header->end.bytes != place_.bytes + unfinished_.size()) {
      return parted_ways(place_, state.head);
    }
    place_ = Place::of(header->end);
    pieces_taken_ = 0;
    entries.push_back(std::exchange(unfinished_, {}));
  }
  const bool goes_on = place_.commits < state.head.commits ? next() != first : place_ == state.head;
  if (!goes_on) return parted_ways(place_, state.head);
  return entries;
}

tl::unexpected<Error> parted_ways(const Place& own, const Place& head) {
  return fail(
      Code::Invalid,
      fmt::format("this node's store, at revision {}, does not lead to the log in etcd, "
                  "which ends at revision {}; if etcd has lost data, run `sluice store leave` on "
                  "the node with the highest revision and found a new group from it, or else empty "
                  "this directory",
                  number(own.revision), number(head.revision)));
}

}  // namespace sluice::replication
