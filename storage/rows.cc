#include "storage/rows.h"

#include <fmt/core.h>

#include "storage/bytes.h"

namespace sluice::storage {
namespace {

// The last byte of a row's key.
constexpr char whole_part = 0;
constexpr char status_part = 1;

// Rows from this key on are not objects.
constexpr std::string_view other_rows = "\x80";
constexpr std::string_view position_row = "\x80position";

constexpr std::size_t id_suffix_bytes = 1 + sizeof(Revision);

void assign_id(std::string& id, Kind kind, std::string_view ns, std::string_view name,
               Revision created_at) {
  id.assign(1, static_cast<char>(kind));
  id.append(ns).append(1, '\0').append(name).append(1, '\0');
  append_sorted(id, number(created_at));
}

bool is_well_formed(std::string_view id) {
  return id.size() > id_suffix_bytes && static_cast<std::size_t>(id.front()) < kind_count &&
         id.find('\0', 1) < id.size() - id_suffix_bytes;
}

std::string_view id_of_row(std::string_view key) { return key.substr(0, key.size() - 1); }

const Fold::Objects& no_overlay() {
  static const Fold::Objects none;
  return none;
}

}  // namespace

std::string object_id(Kind kind, std::string_view ns, std::string_view name, Revision created_at) {
  std::string id;
  assign_id(id, kind, ns, name, created_at);
  return id;
}

Key key_of_id(std::string_view id) {
  const std::string_view names = id.substr(1, id.size() - 1 - id_suffix_bytes);
  const std::size_t separator = names.find('\0');
  return {static_cast<Kind>(id.front()), names.substr(0, separator), names.substr(separator + 1)};
}

Revision creation_of_id(std::string_view id) {
  return Revision{ByteReader(id.substr(id.size() - sizeof(Revision))).sorted()};
}

Result<ObjectPtr> decode_object(std::string_view whole, std::string_view status,
                                codec::RecordDecoder& decoder) {
  const auto object_of = [](codec::Record& record, const Object* earlier) {
    return codec::to_change(std::move(record), earlier).map([](Change change) {
      return std::move(change.object);
    });
  };
  auto first = decoder.decode(whole);
  SLUICE_TRY(first);
  if (status.empty()) return object_of(*first, nullptr);
  auto last = decoder.decode(status);
  SLUICE_TRY(last);
  return object_of(*last, first->has_definition ? &first->object : nullptr);
}

Result<> require_digest(const JournalPosition& position, std::uint64_t digest) {
  if (digest == position.digest) return {};
  return fail(Code::Damaged, "the table of objects does not agree with the journal");
}

Result<> Fold::add(const Entry& entry) {
  const auto records = Records::unpack(entry.bytes);
  SLUICE_TRY(records);
  std::string id;
  for (std::size_t index = 0; index < records->size(); ++index) {
    const std::string_view bytes = (*records)[index];
    const auto record = codec::peek_record(bytes);
    SLUICE_TRY(record);
    assign_id(id, record->kind, record->ns, record->name, record->created_at);
    Folded& object = objects_[id];
    object.revision = record->revision;
    object.created |= record->type == ChangeType::Created;
    if (record->type == ChangeType::Deleted) {
      std::string().swap(object.whole);
      std::string().swap(object.status);
      if (object.created && short_lived_ == ShortLived::Forget) objects_.erase(id);
    } else if (record->has_definition) {
      object.whole = bytes;
      object.status.clear();
    } else {
      object.status = bytes;
    }
  }
  SLUICE_TRY(unpack_ledger(entry.bytes, ledger_));
  end_ = entry.header.end;
  return {};
}

Result<> Fold::extend(Journal& journal, Revision revision) {
  while (end_.revision < revision) {
    const auto entry = journal.entry_after(end_);
    SLUICE_TRY(entry);
    SLUICE_TRY(add(*entry));
  }
  return {};
}

void write_rows(Database::Batch& batch, Table table, std::string_view id,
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

void write_position(Database::Batch& batch, Table table, const JournalPosition& position) {
  std::string value;
  append_value(value, position);
  batch.put(table, position_row, value);
}

Result<JournalPosition> read_position(Cursor& table) {
  SLUICE_TRY(table.seek(position_row));
  ByteReader reader(table.valid() && table.key() == position_row ? table.value() : "");
  const auto position = reader.value<JournalPosition>();
  if (!reader.ok()) return fail(Code::Damaged, "a table of objects has lost its position");
  return position;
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
  if (!is_well_formed(id_)) return fail(Code::Damaged, "a row's key cannot be read");
  do {
    ByteReader reader(table_.value());
    const auto revision = reader.value<Revision>();
    std::string_view rest = reader.rest();
    if (table_.key().back() == whole_part && !rest.empty()) {
      records_.whole = reader.bytes(codec::record_size(rest).value_or(rest.size() + 1));
      rest = reader.rest();
    }
    if (!reader.ok()) {
      return fail(Code::Damaged,
                  fmt::format("the row of {} cannot be read", to_string(key_of_id(id_))));
    }
    if (revision > records_.revision) {
      records_.revision = revision;
      records_.status = rest;
    }
    SLUICE_TRY(table_.next());
  } while (table_.valid() && id_of_row(table_.key()) == id_);
  return {};
}

}  // namespace sluice::storage
