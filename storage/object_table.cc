#include "storage/object_table.h"

#include <fmt/core.h>

#include "storage/db/bytes.h"

namespace sluice::storage {
namespace {

// The last byte of a row's key.
constexpr char whole_part = 0;
constexpr char status_part = 1;

// Rows from this key on are not objects.
constexpr std::string_view other_rows = "\x80";

std::string_view id_of_row(std::string_view key) { return key.substr(0, key.size() - 1); }

const Fold::Objects& no_overlay() {
  static const Fold::Objects none;
  return none;
}

// Adds one of an object's rows to its records.
Result<> read_row(std::string_view id, char part, std::string_view value, ObjectRecords& records) {
  ByteReader reader(value);
  const auto revision = reader.value<Revision>();
  std::string_view rest = reader.rest();
  if (part == whole_part && !rest.empty()) {
    records.whole = reader.bytes(codec::record_size(rest).value_or(rest.size() + 1));
    rest = reader.rest();
  }
  if (!reader.ok()) {
    return fail(Code::Damaged,
                fmt::format("the row of {} cannot be read", to_string(key_of_id(id))));
  }
  if (revision > records.revision) {
    records.revision = revision;
    records.status = rest;
  }
  return {};
}

}  // namespace

Result<> require_digest(const JournalPosition& position, std::uint64_t digest) {
  if (digest == position.digest) return {};
  return fail(Code::Damaged, "the table of objects does not agree with the journal");
}

void write_object_rows(Database::Batch& batch, Table table, std::string_view id,
                       const Fold::Folded& object) {
  std::string key = std::string(id) + whole_part;
  if (object.deleted() && table == Table::Base) {
    batch.erase(Table::Current, key);
    if (!object.created) batch.erase(table, key);
  } else {
    std::string revision;
    append_value(revision, object.revision);
    // A status row that a new definition makes stale stays, and loses by its revision.
    if (object.whole.empty() && !object.deleted()) key.back() = status_part;
    batch.put(table, key, {revision, object.whole, object.status});
  }
  if (object.deleted() && !object.created) {
    key.back() = status_part;
    batch.erase(table, key);
  }
}

Result<ObjectRecords> find_current_records(Database& database, std::string_view id,
                                           Revision enough) {
  ObjectRecords records;
  std::string value;
  for (const char part : {whole_part, status_part}) {
    const Result<bool> found = database.get(Table::Current, std::string(id) + part, value);
    SLUICE_TRY(found);
    if (*found) SLUICE_TRY(read_row(id, part, value, records));
    if (records.whole.empty() || records.revision >= enough) break;
  }
  return records;
}

ObjectCursor::ObjectCursor(Cursor& table, const Fold* overlay)
    : table_(table), overlay_(overlay != nullptr ? overlay->objects() : no_overlay()) {}

Result<> ObjectCursor::seek(std::string_view id) {
  SLUICE_TRY(table_.seek(id));
  folded_ = overlay_.lower_bound(id);
  return next();
}

// The table and the overlay always stand after the object that the cursor shows.
Result<> ObjectCursor::next() {
  const bool in_table = table_.valid() && table_.key() < other_rows;
  const bool in_overlay = folded_ != overlay_.end();
  records_.revision = {};
  records_.whole.clear();
  records_.status.clear();
  if (in_table && (!in_overlay || id_of_row(table_.key()) <= folded_->first)) {
    id_ = id_of_row(table_.key());
    SLUICE_TRY(read_rows());
  } else {
    id_ = in_overlay ? folded_->first : "";
  }
  if (!in_overlay || folded_->first != id_) return {};

  const ObjectRecords& later = (folded_++)->second;
  if (later.revision < records_.revision) return {};
  records_.revision = later.revision;
  if (later.deleted() || !later.whole.empty()) records_.whole = later.whole;
  records_.status = later.status;
  return {};
}

Result<> ObjectCursor::for_each(const std::function<Result<>(const ObjectCursor&)>& visit) {
  SLUICE_TRY(seek({}));
  while (valid()) {
    SLUICE_TRY(visit(*this));
    SLUICE_TRY(next());
  }
  return {};
}

Result<> ObjectCursor::read_rows() {
  if (!is_well_formed_id(id_)) return fail(Code::Damaged, "a row's key cannot be read");
  do {
    SLUICE_TRY(read_row(id_, table_.key().back(), table_.value(), records_));
    SLUICE_TRY(table_.next());
  } while (table_.valid() && id_of_row(table_.key()) == id_);
  return {};
}

}  // namespace sluice::storage
