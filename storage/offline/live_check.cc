#include "storage/offline/live_check.h"

#include <set>

#include "engine/books/unit_state.h"
#include "storage/live_table.h"
#include "storage/snapshot_tables.h"

namespace sluice::storage {
namespace {

// The rows are in other orders than the objects, so they are compared by sums of hashes.
class LiveCheck {
 public:
  LiveCheck(SnapshotTables& tables, const Progress& progress)
      : tables_(tables),
        rows_(tables.database->cursor(Table::Live)),
        counter_(progress, "objects checked for a start") {}

  Result<> run() {
    SLUICE_TRY(find_changed());
    SLUICE_TRY(tables_.objects(tables_.head.revision).and_then([&](ObjectCursor objects) {
      return objects.for_each([&](const ObjectCursor& object) { return expect(object); });
    }));
    SLUICE_TRY(rows_.seek({}));
    while (rows_.valid()) SLUICE_TRY(take_rows());
    const Result<FinishedTotals> totals = read_finished_totals(rows_);
    SLUICE_TRY(totals);
    if (difference_ == 0 && *totals == totals_) return {};
    return fail(Code::Damaged, "the table `live` does not agree with the objects");
  }

 private:
  static std::uint64_t hash(std::string_view key, Revision revision = {}) {
    return digest_of(Revision{std::hash<std::string_view>()(key) + number(revision)});
  }

  // The rows of these may be behind the head, or ahead of the table's position.
  Result<> find_changed() {
    const Result<JournalPosition> position = read_position(rows_);
    SLUICE_TRY(position);
    for (Revision revision = position->revision; revision < tables_.head.revision;) {
      revision = next(revision);
      const auto record = tables_.journal.record(revision).and_then(codec::peek_record);
      SLUICE_TRY(record);
      changed_.insert(record->key());
    }
    return {};
  }

  Result<> expect(const ObjectCursor& object) {
    const ObjectRecords& records = object.records();
    const Key key = key_of_id(object.id());
    if (records.deleted() || changed_.contains(key)) return {};
    const auto last = codec::decode_record(records.status.empty() ? records.whole : records.status);
    SLUICE_TRY(last);
    const auto* status = std::get_if<UnitStatus>(&last->object.status);
    if (const auto time = status != nullptr ? finished_at(*status) : std::nullopt) {
      const std::string name = live::name_of(key);
      difference_ += hash_finished(name, {last->created_at, records.revision, *time});
      difference_ += hash(live::expiry_key(*time, name));
    } else {
      difference_ += hash(object.id(), records.revision);
    }
    return counter_.add();
  }

  static std::uint64_t hash_finished(std::string_view name, const live::Finished& row) {
    std::string all = live::finished_key(name);
    append_value(all, row);
    return hash(all);
  }

  // One row, or the two of an object.
  Result<> take_rows() {
    const std::string key(rows_.key());
    ByteReader value(rows_.value());
    if (key.starts_with(live::object_rows)) return take_object(key.substr(1, key.size() - 2));
    if (key.starts_with(live::finished_rows)) {
      const Key unit = live::unit_named(std::string_view(key).substr(1));
      const auto row = value.value<live::Finished>();
      totals_[unit.ns].count += 1;
      totals_[unit.ns].digest += digest_of(row.revision);
      if (!changed_.contains(unit)) difference_ -= hash_finished(live::name_of(unit), row);
    } else if (key.starts_with(live::expiry_rows) &&
               !changed_.contains(live::unit_named(live::split_expiry_key(key).second))) {
      difference_ -= hash(key);
    }
    return rows_.next();
  }

  Result<> take_object(const std::string& id) {
    if (!is_well_formed_id(id)) return fail(Code::Damaged, "a row's key cannot be read");
    const bool has_definition = rows_.key().back() == live::definition_part;
    Revision revision{};
    while (rows_.valid() && rows_.key().substr(1, rows_.key().size() - 2) == id) {
      revision = std::max(revision, ByteReader(rows_.value()).value<Revision>());
      SLUICE_TRY(rows_.next());
    }
    if (!changed_.contains(key_of_id(id))) difference_ -= has_definition ? hash(id, revision) : 1;
    return {};
  }

  SnapshotTables& tables_;
  Cursor rows_;
  ProgressCounter counter_;
  std::set<Key> changed_;
  std::uint64_t difference_ = 0;
  FinishedTotals totals_;
};

}  // namespace

Result<> check_live_table(Snapshot& snapshot, const Progress& progress) {
  const Database& database = snapshot.database();
  if (!database.has_live_table() || database.may_change()) return {};
  return LiveCheck(snapshot.tables(), progress).run();
}

}  // namespace sluice::storage
