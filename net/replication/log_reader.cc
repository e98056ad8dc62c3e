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
    if (!header || header->first != sluice::next(position_.revision) ||
        header->end.bytes != position_.bytes + unfinished_.size()) {
      return diverged(position_, state.head);
    }
    position_ = LogPosition::of(header->end);
    pieces_taken_ = 0;
    entries.push_back(std::exchange(unfinished_, {}));
  }
  const bool goes_on =
      position_.commits < state.head.commits ? next() != first : position_ == state.head;
  if (!goes_on) return diverged(position_, state.head);
  return entries;
}

tl::unexpected<Error> diverged(const LogPosition& own, const LogPosition& head) {
  return fail(
      Code::Invalid,
      fmt::format("this node's store, at revision {}, does not lead to the log in etcd, "
                  "which ends at revision {}; if etcd has lost data, run `sluice store leave` on "
                  "the node with the highest revision and found a new group from it, or else empty "
                  "this directory",
                  number(own.revision), number(head.revision)));
}

}  // namespace sluice::replication
