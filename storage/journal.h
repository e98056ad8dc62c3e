#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <string_view>

#include "storage/db/database.h"
#include "storage/journal_entry.h"

namespace sluice::storage {

// A commit's key is its last revision, so a seek to any of its revisions finds it.
std::string entry_key(Revision last);
Revision entry_revision(std::string_view key);  // Revision{} for an empty key.

struct JournalEntry {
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
  Result<JournalEntry> entry(Revision revision);
  // The same for the commit after a position, whose number must be the next.
  Result<JournalEntry> entry_after(const JournalPosition& position);
  // The first revision at or after `revision` that any commit holds, or Revision{}.
  Result<Revision> first_held(Revision revision);

  // Adds to `sum` the usage rows of the commits after `start` that end by `until`. Returns the
  // end of the last of them.
  Result<JournalPosition> sum_usage(JournalPosition start, Revision until, UsageRows& sum);

  // The transaction that made a revision.
  Result<JournalTransaction> transaction(Revision revision);
  // All transactions of the commit that holds a revision.
  Result<std::vector<JournalTransaction>> transactions(Revision revision);
  // The record of one change. Valid until the next call. The commits of recent calls are kept
  // unpacked.
  Result<std::string_view> record(Revision revision);

  // Grows with the work that record() has done.
  std::uint64_t bytes_unpacked() const { return bytes_unpacked_; }

 private:
  Result<> seek(Revision revision);
  Result<JournalEntry> entry_here() const;

  Cursor cursor_;
  std::list<EntryRecords> unpacked_;  // The most recently used first.
  std::map<Revision, std::list<EntryRecords>::iterator> unpacked_by_last_;
  std::uint64_t bytes_cached_ = 0;
  std::uint64_t bytes_unpacked_ = 0;
};

}  // namespace sluice::storage
