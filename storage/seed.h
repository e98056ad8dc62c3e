#pragma once

#include <memory>

#include "engine/model/object.h"
#include "storage/commit.h"
#include "storage/database.h"
#include "storage/restore.h"

namespace sluice::storage {

Uid random_uid();

// A revision that is at least `head`, and that no earlier incarnation can have passed by `now`.
Revision incarnation_start(Revision head, Timestamp now);

// Fills a new store with the state that its history starts from. Until finish() has returned, the
// directory does not count as a store.
class Seed {
 public:
  enum class Purpose : std::uint8_t { EmptyStore, Copy };

  // Refuses a directory that holds anything but the remains of an earlier try.
  static Result<std::unique_ptr<Seed>> begin(const Directory& directory, Purpose purpose);

  // In any order. Requires a key and a `created_at` that no other object has.
  Result<> add(const Object& object);
  // An hour of the ledger. Rows with the same key are summed.
  Result<> add(const LedgerKey& key, const LedgerRow& row);

  // `start` gets the digests. Requires that no object is newer. Where the hours do not add up to
  // what the objects are charged, the difference counts from the time of `start`.
  Result<> finish(const Identity& identity, JournalPosition start);
  // With a new id. Requires a head at or after incarnation_start().
  Result<Incarnation> finish_incarnation(Revision head, Timestamp now,
                                         Uid id = {});  // Random if empty.

  Seed(Directory directory, DirectoryLock lock, std::unique_ptr<Database> database);

 private:
  Result<> write_hours();

  Directory directory_;
  DirectoryLock lock_;
  std::unique_ptr<Database> database_;
  Database::Batch batch_;
  std::uint64_t digest_ = 0;
  std::uint64_t objects_ = 0;
  Ledger hours_;  // Not written yet.
  std::uint64_t usage_digest_ = 0;
  Ledger running_by_hours_;
  Ledger running_by_objects_;
};

}  // namespace sluice::storage
