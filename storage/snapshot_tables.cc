#include "storage/snapshot_tables.h"

#include <fmt/core.h>

namespace sluice::storage {
namespace {

tl::unexpected<Error> missing_version(const Key& key, Revision revision) {
  return fail(Code::Damaged,
              fmt::format("revision {} of {} is missing", number(revision), to_string(key)));
}

Result<ObjectPtr> version_at_floor(SnapshotTables& tables, const Key& key, Revision created_at) {
  const std::string id = object_id(key, created_at);
  ObjectCursor cursor(tables.base_lookup);
  SLUICE_TRY(cursor.seek(id));
  if (cursor.id() != id) return missing_version(key, tables.floor.revision);
  return decode_object(cursor.records(), tables.decoder);
}

Result<codec::Record> journal_record(SnapshotTables& tables, Revision revision) {
  const auto bytes = tables.journal.record(revision);
  SLUICE_TRY(bytes);
  return tables.decoder.decode(*bytes);
}

// Any version with the definition that the record omits.
Result<ObjectPtr> definer_of(SnapshotTables& tables, const codec::Record& record) {
  if (record.defined_at >= record.revision) return missing_version(record.key, record.defined_at);
  if (record.defined_at <= tables.floor.revision) {
    return version_at_floor(tables, record.key, record.created_at);
  }
  return tables.version(record.key, record.created_at, record.defined_at);
}

}  // namespace

Result<> SnapshotTables::require_kept(Revision revision) const {
  if (revision >= floor.revision && revision <= head.revision) return {};
  return fail(Code::Expired,
              fmt::format("revision {} is not kept; the store has revisions {} to {}",
                          number(revision), number(floor.revision), number(head.revision)));
}

Result<ObjectCursor> SnapshotTables::objects(Revision at) {
  SLUICE_TRY(require_kept(at));
  if (at == floor.revision && at < folded.revision) return ObjectCursor(base);
  SLUICE_TRY(tail.extend(journal, at));
  return ObjectCursor(current, &tail);
}

Result<ObjectPtr> SnapshotTables::object_at(const ObjectCursor& cursor, Revision at) {
  const ObjectRecords& records = cursor.records();
  if (records.revision <= at) return records.deleted() ? nullptr : decode_object(records, decoder);

  const Revision created_at = creation_of_id(cursor.id());
  if (created_at > at) return nullptr;
  Revision revision = records.revision;
  while (revision > at) {
    const auto record = journal.record(revision).and_then(codec::peek_record);
    SLUICE_TRY(record);
    if (record->previous >= revision) return missing_version(record->key(), record->previous);
    revision = record->previous;
  }
  return version(key_of_id(cursor.id()), created_at, revision);
}

Result<ObjectPtr> SnapshotTables::version(const Key& key, Revision created_at, Revision revision) {
  if (revision <= floor.revision) {
    auto object = version_at_floor(*this, key, created_at);
    if (object && (*object)->revision != revision) return missing_version(key, revision);
    return object;
  }
  auto record = journal_record(*this, revision);
  SLUICE_TRY(record);
  if (record->created_at != created_at) return missing_version(key, revision);
  const Result<ObjectPtr> definer = record->has_definition ? nullptr : definer_of(*this, *record);
  SLUICE_TRY(definer);
  auto made = codec::to_change(std::move(*record), definer->get());
  SLUICE_TRY(made);
  return std::move(made->object);
}

Result<Change> SnapshotTables::change(Revision revision) {
  auto record = journal_record(*this, revision);
  SLUICE_TRY(record);
  const Result<ObjectPtr> previous =
      record->type == ChangeType::Created
          ? nullptr
          : version(record->key, record->created_at, record->previous);
  SLUICE_TRY(previous);
  auto made = codec::to_change(std::move(*record), previous->get());
  if (made) made->previous = *previous;
  return made;
}

}  // namespace sluice::storage
