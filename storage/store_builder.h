#pragma once

#include <memory>

#include "engine/model/object.h"
#include "storage/db/database.h"
#include "storage/live_table.h"
#include "storage/usage/rows.h"

namespace sluice::storage {

// Fills a new store with the state that its history starts from. Until finish() has returned, the
// directory does not count as a store.
class StoreBuilder {
 public:
  enum class Purpose : std::uint8_t { EmptyStore, Copy };

  // Refuses a directory that holds anything but the remains of an earlier try.
  static Result<std::unique_ptr<StoreBuilder>> begin(const Directory& directory, Purpose purpose,
                                                     const DatabaseOptions& how = {});

  // Objects may come in any order. Requires a key and a `created_at` that no other object has.
  Result<> add(const Object& object);
  // An hourly row of usage totals. Rows with the same key are summed.
  Result<> add(const UsageKey& key, const UsageRow& row);

  // The history starts at `start`, whose digests are computed here. Requires that no object is
  // newer. If the hourly rows do not add up to what the objects are charged, the difference counts
  // from the time of `start`.
  Result<> finish(const Identity& identity, JournalPosition start);

  std::uint64_t object_count() const { return objects_; }

  StoreBuilder(Directory directory, DirectoryLock lock, std::unique_ptr<Database> database);

 private:
  Result<> write_hours();

  Directory directory_;
  DirectoryLock lock_;
  std::unique_ptr<Database> database_;
  Database::Batch batch_;
  LiveTable live_;
  std::uint64_t digest_ = 0;
  std::uint64_t objects_ = 0;
  UsageRows hours_;  // Not written yet.
  std::uint64_t usage_digest_ = 0;
  UsageRows running_by_hours_;
  UsageRows running_by_objects_;
};

}  // namespace sluice::storage
