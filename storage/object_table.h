#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "storage/db/database.h"
#include "storage/fold.h"

// The objects as `current` and `base` hold them. docs/storage.md has the layout of their rows.
namespace sluice::storage {

// `digest` is the sum over all objects that were read. Damaged unless the position has the same.
Result<> require_digest(const JournalPosition& position, std::uint64_t digest);

// A deleted object leaves a tombstone in `current`, through which reads of the past find it.
// Deleting it from `base` removes that too.
void write_object_rows(Database::Batch& batch, Table table, std::string_view id,
                       const Fold::Folded& object);

// One object's records in `current`, or none. It spares the second read if the first brings them
// up to the revision `enough`.
Result<ObjectRecords> find_current_records(Database& database, std::string_view id,
                                           Revision enough);

// The objects of a table with a fold laid over it, in the order of their ids.
class ObjectCursor {
 public:
  explicit ObjectCursor(Cursor& table, const Fold* overlay = nullptr);

  Result<> seek(std::string_view id);  // The first at or after it.
  Result<> next();
  // Visits all from the first, until `visit` fails.
  Result<> for_each(const std::function<Result<>(const ObjectCursor&)>& visit);

  bool valid() const { return !id_.empty(); }
  std::string_view id() const { return id_; }
  const ObjectRecords& records() const { return records_; }

 private:
  Result<> read_rows();

  Cursor& table_;
  Fold::Objects::const_iterator folded_;
  const Fold::Objects& overlay_;
  std::string id_;
  ObjectRecords records_;
};

}  // namespace sluice::storage
