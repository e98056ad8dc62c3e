#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <string_view>

#include "storage/database.h"
#include "storage/entry.h"

namespace sluice::storage {

// A commit's key is its last revision, so a seek to any of its revisions finds it.
std::string entry_key(Revision last);
Revision entry_revision(std::string_view key);  // None for an empty key.

struct Entry {
  EntryHeader header;
  std::string_view bytes;  // Valid until the next call of the journal.
};

// Reads the journal at one moment. One thread at a time.
class Journal {
 public:
  explicit Journal(Cursor cursor) : cursor_(std::move(cursor)) {}

  // The end of the last commit, or `floor` if none is after that.
  Result<JournalPosition> end(const JournalPosition& floor);

  // The commit that holds a revision. Damaged if there is none.
  Result<Entry> entry(Revision revision);
  // The same for the commit after a position, whose number must be the next.
  Result<Entry> entry_after(const JournalPosition& position);
  // The first revision at or after `revision` that any commit holds, or none.
  Result<Revision> first_held(Revision revision);

  // Adds the ledgers of the commits after `start` that end by `until`. Returns where the last one
  // ends.
  Result<JournalPosition> add_ledgers(JournalPosition start, Revision until, Ledger& sum);

  // Those of the commit that holds a revision.
  Result<std::vector<TransactionNote>> transactions(Revision revision);
  // One change. Valid until the next call. The commits of recent calls are kept unpacked.
  Result<std::string_view> record(Revision revision);

  // Grows with the work that record() has done.
  std::uint64_t bytes_unpacked() const { return bytes_unpacked_; }

 private:
  Result<> seek(Revision revision);
  Result<Entry> entry_here() const;

  Cursor cursor_;
  std::list<Records> unpacked_;  // The most recently used first.
  std::map<Revision, std::list<Records>::iterator> unpacked_by_last_;
  std::uint64_t bytes_cached_ = 0;
  std::uint64_t bytes_unpacked_ = 0;
};

}  // namespace sluice::storage
