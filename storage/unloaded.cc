#include "storage/unloaded.h"

#include "engine/model/large_fields.h"
#include "engine/model/limits.h"
#include "engine/validation/validation.h"
#include "storage/live_table.h"
#include "storage/object_table.h"

namespace sluice::storage {
namespace {

constexpr std::size_t finished_page_units_max = 1024;

codec::RecordDecoder& decoder_of_this_thread() {
  thread_local codec::RecordDecoder decoder;
  return decoder;
}

// Null unless `current` has that very version.
Result<ObjectPtr> version_in_current(Database& database, const Key& unit,
                                     const live::Finished& row) {
  const auto records =
      find_current_records(database, object_id(unit, row.created_at), row.revision);
  SLUICE_TRY(records);
  if (records->revision != row.revision || records->deleted()) return nullptr;
  return decode_object(*records, decoder_of_this_thread());
}

// `place_of` returns nothing for a row past the range.
template <class PlaceOf>
Result<FinishedPage> read_finished_page(Database& database, std::string_view first, Timestamp until,
                                        PlaceOf place_of) {
  FinishedPage page;
  Cursor rows = database.cursor(Table::Live);
  SLUICE_TRY(rows.seek(first));
  for (std::size_t count = 0, bytes = 0; rows.valid(); ++count) {
    std::optional<FinishPlace> place = place_of(rows.key());
    if (!place || place->time > until || count == finished_page_units_max ||
        bytes >= limits::page_bytes_max) {
      page.next = std::move(place);
      break;
    }
    const auto row = find_finished_row(database, live::name_of(place->unit));
    SLUICE_TRY(row);
    const Result<ObjectPtr> unit =
        *row ? version_in_current(database, place->unit, **row) : nullptr;
    SLUICE_TRY(unit);
    if (*unit) {
      bytes += size_in_bytes(**unit);
      page.units.push_back(std::make_shared<const Object>(without_large_fields(**unit)));
    }
    SLUICE_TRY(rows.next());
  }
  return page;
}

Result<ObjectPtr> read_finished(Database& database, const Key& unit) {
  const auto row = find_finished_row(database, live::name_of(unit));
  SLUICE_TRY(row);
  if (!*row) return nullptr;
  Result<ObjectPtr> found = version_in_current(database, unit, **row);
  if (!found || *found) return found;
  return fail(Code::Damaged, to_string(unit) + " is missing from the table of objects");
}

// Any version with the light one's large fields.
Result<ObjectPtr> read_large_fields(const Store& store, const Object& light) {
  const Revision created_at = light.metadata().created_at;
  const auto records =
      find_current_records(store.database(), object_id(light.key(), created_at),
                           has_result_on_disk(light) ? light.revision : Revision{});
  SLUICE_TRY(records);
  if (!records->deleted()) {
    const std::string_view status =
        has_result_on_disk(light) ? records->status : std::string_view();
    Result<ObjectPtr> stored = decode_object(records->whole, status, decoder_of_this_thread());
    if (!stored || (*stored)->revision <= light.revision) return stored;
  }
  Result<Snapshot> snapshot = store.snapshot();
  SLUICE_TRY(snapshot);
  Result<ObjectPtr> past = snapshot->find(light.key(), std::max(light.revision, snapshot->floor()));
  if (!past || (*past && (*past)->defined_at == light.defined_at)) return past;
  return fail(Code::Expired, to_string(light.key()) + " has changed while it was read");
}

}  // namespace

bool may_have_finished(const Store& store, const Key& unit) {
  return store.database().may_have(Table::Live, live::finished_key(live::name_of(unit)));
}

Result<ObjectPtr> find_finished(const Store& store, const Key& unit) {
  return store.with_advice(read_finished(store.database(), unit));
}

Result<ObjectPtr> find_whole(const Store& store, const Object& light) {
  return store.with_advice(
      read_large_fields(store, light).and_then([&](const ObjectPtr& stored) -> Result<ObjectPtr> {
        auto whole = std::make_shared<const Object>(with_large_fields(light, *stored));
        if (!is_light(*whole)) return whole;
        return fail(Code::Damaged,
                    "the large fields of " + to_string(light.key()) + " are missing");
      }));
}

Result<FinishedPage> finished_by(const Store& store, const FinishPlace& from, Timestamp until) {
  const auto place_of = [](std::string_view key) -> std::optional<FinishPlace> {
    if (!key.starts_with(live::expiry_rows)) return std::nullopt;
    const auto [time, name] = live::split_expiry_key(key);
    return FinishPlace{time, live::unit_named(name)};
  };
  return store.with_advice(read_finished_page(
      store.database(), live::expiry_key(from.time, live::name_of(from.unit)), until, place_of));
}

Result<FinishedPage> finished_in_namespace(const Store& store, const Key& from) {
  const std::string prefix = live::finished_key(live::name_of({Kind::Unit, from.ns}));
  const auto place_of = [&](std::string_view key) -> std::optional<FinishPlace> {
    if (!key.starts_with(prefix)) return std::nullopt;
    return FinishPlace{.unit = live::unit_named(key.substr(1))};
  };
  return store.with_advice(
      read_finished_page(store.database(), prefix + from.name.str(), Timestamp::max(), place_of));
}

}  // namespace sluice::storage
