#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "storage/codec/record.h"
#include "storage/database.h"
#include "storage/journal.h"

// The two tables of objects, and the fold that makes them from the journal. Records are copied as
// they are, never decoded.
namespace sluice::storage {

// Names one object among all that have had its key. These sort by key, then by creation.
std::string object_id(Kind kind, std::string_view ns, std::string_view name, Revision created_at);
inline std::string object_id(const Key& key, Revision created_at = {}) {
  return object_id(key.kind, key.ns, key.name, created_at);
}
// These two require a well-formed id, as ObjectCursor gives.
Key key_of_id(std::string_view id);
Revision creation_of_id(std::string_view id);

// The last that is known of one object.
struct ObjectRecords {
  Revision revision{};
  std::string whole;   // The last record that has the definition.
  std::string status;  // The last record, if that has none.

  bool deleted() const { return whole.empty() && status.empty(); }
};

// From the two records of one that is not deleted.
Result<ObjectPtr> decode_object(std::string_view whole, std::string_view status,
                                codec::RecordDecoder& decoder);
inline Result<ObjectPtr> decode_object(const ObjectRecords& records,
                                       codec::RecordDecoder& decoder) {
  return decode_object(records.whole, records.status, decoder);
}

// Damaged unless that is the sum over all objects at the position.
Result<> require_digest(const JournalPosition& position, std::uint64_t digest);

// The sum of some consecutive commits: for each object, what a table lacks to catch up with them.
class Fold {
 public:
  struct Folded : ObjectRecords {
    bool created = false;  // So the table has no row of it.
  };
  using Objects = std::map<std::string, Folded, std::less<>>;

  // What becomes of an object that is both created and deleted here.
  enum class ShortLived : std::uint8_t { Keep, Forget };

  explicit Fold(const JournalPosition& start, ShortLived short_lived = ShortLived::Keep)
      : end_(start), short_lived_(short_lived) {}

  const JournalPosition& end() const { return end_; }
  const Objects& objects() const { return objects_; }
  const Ledger& ledger() const { return ledger_; }

  // Requires the commit after end().
  Result<> add(const Entry& entry);
  // Adds whole commits until end() is at or after `revision`.
  Result<> extend(Journal& journal, Revision revision);

 private:
  JournalPosition end_;
  ShortLived short_lived_;
  Objects objects_;
  Ledger ledger_;
};

// A deleted object leaves a tombstone in `current`, through which reads of the past find it.
// Deleting it from `base` removes that too.
void write_rows(Database::Batch& batch, Table table, std::string_view id,
                const Fold::Folded& object);

// How far a table has been folded. `current` may have some rows that are ahead of it.
void write_position(Database::Batch& batch, Table table, const JournalPosition& position);
Result<JournalPosition> read_position(Cursor& table);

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
