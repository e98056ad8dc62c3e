#include "storage/live_table.h"

#include <algorithm>
#include <cstdint>

#include "engine/books/unit_state.h"
#include "engine/model/large_fields.h"
#include "engine/model/limits.h"
#include "storage/codec/unit_peek.h"
#include "storage/object_table.h"

namespace sluice::storage {
namespace {

std::string live_object_key(std::string_view id, char part) {
  return live::object_rows + std::string(id) + part;
}

// The live::name_of() in a unit's id.
std::string_view name_in(std::string_view id) {
  return id.substr(1, id.size() - 2 - sizeof(Revision));
}

std::optional<Timestamp> finish_of(const Object& object) {
  const auto* status = std::get_if<UnitStatus>(&object.status);
  return status != nullptr ? finished_at(*status) : std::nullopt;
}

template <class T>
std::string bytes_of(const T& value) {
  std::string bytes;
  append_value(bytes, value);
  return bytes;
}

template <class T>
Result<T> value_of_row(std::string_view bytes) {
  ByteReader reader(bytes);
  const auto value = reader.value<T>();
  if (!reader.ok()) return fail(Code::Damaged, "a row of the table `live` cannot be read");
  return value;
}

}  // namespace

Result<FinishedTotals> read_finished_totals(Cursor& live) {
  FinishedTotals totals;
  SLUICE_TRY(live.seek({&live::namespace_rows, 1}));
  while (live.valid() && live.key().starts_with(live::namespace_rows)) {
    const auto row = value_of_row<live::Totals>(live.value());
    SLUICE_TRY(row);
    totals.emplace(live.key().substr(1), *row);
    SLUICE_TRY(live.next());
  }
  return totals;
}

Result<std::optional<live::Finished>> find_finished_row(Database& database, std::string_view name) {
  std::string value;
  const Result<bool> found = database.get(Table::Live, live::finished_key(name), value);
  SLUICE_TRY(found);
  if (!*found) return std::nullopt;
  return value_of_row<live::Finished>(value);
}

Result<> LiveTable::add(const Object& object) {
  const Revision created_at = object.metadata().created_at;
  if (const std::optional<Timestamp> time = finish_of(object)) {
    put_finished(live::name_of(object.key()), {created_at, object.revision, *time});
  } else {
    put_definition(object_id(object.key(), created_at), object);
  }
  if (batch_.bytes() < limits::mib) return {};
  SLUICE_TRY(write_expiry_rows(SIZE_MAX));
  return write_batch();
}

Result<> LiveTable::write(const Fold& fold, std::size_t batch_rows, Rows rows) {
  last_name_.clear();
  for (const auto& [id, object] : fold.objects()) {
    SLUICE_TRY(write_object(id, object, rows));
    if (batch_.count() >= batch_rows) SLUICE_TRY(write_batch());
  }
  SLUICE_TRY(write_expiry_rows(batch_rows));
  return finish(fold.end());
}

Result<> LiveTable::finish(const JournalPosition& position) {
  SLUICE_TRY(write_expiry_rows(SIZE_MAX));
  write_position(batch_, Table::Live, position);
  return write_batch();
}

Result<> LiveTable::write_object(std::string_view id, const Fold::Folded& object, Rows rows) {
  const bool may_have_rows = !object.created || rows == Rows::MayBeAhead;
  const bool is_unit = static_cast<Kind>(id.front()) == Kind::Unit;
  const std::string_view name = name_in(id);
  // Of the units that have had one name, all but the last are deleted, and the first takes the row.
  bool was_finished = false;
  if (is_unit && may_have_rows && name != last_name_) {
    last_name_ = name;
    const auto row = find_finished_row(database_, name);
    SLUICE_TRY(row);
    was_finished = row->has_value();
    if (was_finished) erase_finished(name, **row);
  }
  const bool may_be_live = may_have_rows && (!was_finished || rows == Rows::MayBeAhead);
  if (object.deleted()) {
    if (may_be_live) erase_object(id);
    return {};
  }

  const std::string& last_record = object.status.empty() ? object.whole : object.status;
  const Result<codec::UnitPeek> peek = codec::peek_unit(last_record);
  SLUICE_TRY(peek);
  if (const std::optional<Timestamp> time = finished_at(peek->status)) {
    if (may_be_live) erase_object(id);
    put_finished(name, {creation_of_id(id), object.revision, *time});
    return {};
  }
  if (object.whole.empty()) {
    if (was_finished) return restore_from_current(id);
    put_status(id, object);
    return {};
  }
  auto last = codec::decode_record(last_record);
  SLUICE_TRY(last);
  if (!last->has_definition) {
    const auto first = codec::decode_record(object.whole);
    SLUICE_TRY(first);
    last->object.definition = first->object.definition;
  }
  put_definition(id, std::move(last->object));
  return {};
}

// If `current` is further than this fold, so is the row, and later folds come to the same.
Result<> LiveTable::restore_from_current(std::string_view id) {
  const auto records = find_current_records(database_, id, Revision{~std::uint64_t{0}});
  SLUICE_TRY(records);
  if (records->deleted()) return {};
  codec::RecordDecoder decoder;
  const Result<ObjectPtr> object = decode_object(*records, decoder);
  SLUICE_TRY(object);
  put_definition(id, **object);
  return {};
}

void LiveTable::put_definition(std::string_view id, Object object) {
  const std::vector<std::uint32_t> sizes = take_large_fields(object);
  std::string value = bytes_of(object.revision);
  append_value(value, static_cast<std::uint32_t>(sizes.size()));
  for (const std::uint32_t size : sizes) append_value(value, size);
  append_imported_record(value, object);
  batch_.put(Table::Live, live_object_key(id, live::definition_part), value);
}

void LiveTable::put_status(std::string_view id, const ObjectRecords& records) {
  batch_.put(Table::Live, live_object_key(id, live::status_part),
             {bytes_of(records.revision), records.status, {}});
}

void LiveTable::erase_object(std::string_view id) {
  for (const char part : {live::definition_part, live::status_part}) {
    batch_.erase(Table::Live, live_object_key(id, part));
  }
}

void LiveTable::put_finished(std::string_view name, const live::Finished& row) {
  batch_.put(Table::Live, live::finished_key(name), bytes_of(row));
  expiry_keys_.push_back(live::expiry_key(row.time, name));
  live::Totals& totals = edit_totals(name);
  totals.count += 1;
  totals.digest += digest_of(row.revision);
}

void LiveTable::erase_finished(std::string_view name, const live::Finished& row) {
  batch_.erase(Table::Live, live::finished_key(name));
  batch_.erase(Table::Live, live::expiry_key(row.time, name));
  live::Totals& totals = edit_totals(name);
  totals.count -= 1;
  totals.digest -= digest_of(row.revision);
}

live::Totals& LiveTable::edit_totals(std::string_view name) {
  return totals_[*edited_.emplace(name.substr(0, name.find('\0'))).first];
}

// RocksDB takes rows in order at a fraction of the cost. If a crash loses them, it loses the
// position too, and the next start writes these units again.
Result<> LiveTable::write_expiry_rows(std::size_t batch_rows) {
  std::ranges::sort(expiry_keys_);
  for (const std::string& key : std::exchange(expiry_keys_, {})) {
    batch_.put(Table::Live, key, "");
    if (batch_.count() >= batch_rows) SLUICE_TRY(write_batch());
  }
  return {};
}

Result<> LiveTable::write_batch() {
  for (const Text& ns : std::exchange(edited_, {})) {
    const std::string key = live::namespace_rows + ns.str();
    if (const live::Totals& totals = totals_.at(ns); totals.count > 0) {
      batch_.put(Table::Live, key, bytes_of(totals));
    } else {
      batch_.erase(Table::Live, key);
      totals_.erase(ns);
    }
  }
  return batch_.write_unlogged();
}

}  // namespace sluice::storage
