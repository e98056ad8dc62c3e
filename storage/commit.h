#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/transaction.h"
#include "storage/db/position.h"
#include "storage/usage/rows.h"

namespace sluice::storage {

// Who asked for a transaction. All empty for the engine's own.
struct Origin {
  Text principal;
  Uid client;  // Uid{} for a client that does not retry.
  std::uint64_t sequence = 0;

  bool operator==(const Origin&) const = default;
};

// The transactions that one sync makes durable. One thread fills it; then any number may read it.
class Commit {
 public:
  // Unpacks the records of a journal entry, for reading only. Damaged if the bytes are not one.
  static Result<Commit> of_entry(std::string_view entry);

  // Encodes each change, once. Requires at least one change, and revisions that go on from the last
  // one added. `results` are kept only if `origin` names a client.
  void add(std::span<const Change> changes, Timestamp time, const Origin& origin = {},
           std::span<const OperationResult> results = {});

  // A record that would hold a field that is on disk stays empty until complete() is given all the
  // changes again, with those objects whole. It counts toward bytes() meanwhile.
  static bool needs_large_fields(const Change& change);
  void complete(std::span<const Change> changes);

  // Empties it and keeps its memory.
  void clear();

  bool empty() const { return record_ends_.empty(); }
  std::size_t change_count() const { return record_ends_.size(); }
  std::size_t bytes() const { return transactions_.size() + records_.size() + missing_bytes_; }

  // These require that it is not empty.
  Revision first() const { return first_; }
  Revision last() const { return Revision{number(first_) + change_count() - 1}; }

  // The records of `count` changes from the one at `index`, back to back, as the codec framed them.
  // Valid until the next add() or clear().
  std::string_view records(std::size_t index, std::size_t count = 1) const;

  // The journal's entry: compressed, and opaque to all but the store. Requires that the first
  // change follows `head`.
  std::string encode(const JournalPosition& head) const;

 private:
  Revision first_{};
  Timestamp time_;
  std::uint64_t digest_change_ = 0;
  std::string transactions_;
  std::string records_;
  std::vector<std::size_t> record_ends_;
  std::size_t missing_bytes_ = 0;
  // Computed here, where each change has its previous version. The fold would have to look it up.
  UsageRows usage_;
};

}  // namespace sluice::storage
