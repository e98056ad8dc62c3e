#include "storage/snapshot_search.h"

#include <algorithm>

#include "engine/books/unit_state.h"
#include "engine/model/large_fields.h"
#include "storage/codec/unit_peek.h"
#include "storage/live_rows.h"
#include "storage/snapshot_tables.h"

namespace sluice::storage {
namespace {

constexpr std::size_t search_lookups_max = 2000;
constexpr std::size_t step_rows_max = 20'000;
constexpr std::size_t step_bytes_max = 32 * limits::mib;

bool is_units_id(std::string_view id) { return id.starts_with(static_cast<char>(Kind::Unit)); }

}  // namespace

FinishedSearch::FinishedSearch(UnitSearch search, std::vector<Key> local_queues)
    : search_(std::move(search)), local_queues_(std::move(local_queues)) {}

Result<bool> FinishedSearch::step(Snapshot& snapshot) {
  if (!search_.cluster_queue.empty() && local_queues_.empty()) return true;
  if (!from_id_.empty()) return read_by_name(snapshot);
  Cursor live = snapshot.database().cursor(Table::Live);
  if (before_row_.empty()) {
    SLUICE_TRY(add_unfolded(snapshot, live));
    before_row_ = live::expiry_key(search_.after.finished, live::name_of(search_.after.unit));
  }
  return walk_by_time(snapshot, live);
}

std::vector<ObjectPtr> FinishedSearch::units() const {
  std::vector<ObjectPtr> newest_first;
  for (auto at = found_.rbegin(); at != found_.rend(); ++at) newest_first.push_back(at->second);
  return newest_first;
}

// The units of the commits that the table of names does not have yet.
Result<> FinishedSearch::add_unfolded(Snapshot& snapshot, Cursor& live) {
  const Result<JournalPosition> position = read_position(live);
  SLUICE_TRY(position);
  Fold newest(*position, Fold::ShortLived::Forget);
  SLUICE_TRY(newest.extend(snapshot.journal(), snapshot.head()));
  for (const auto& [id, records] : newest.objects()) {
    if (!is_units_id(id) || records.deleted()) continue;
    const Key key = key_of_id(id);
    if (!takes_name(live::name_of(key))) continue;
    const auto last = codec::peek_unit(records.status.empty() ? records.whole : records.status);
    SLUICE_TRY(last);
    if (!outcome_of(last->status).empty()) SLUICE_TRY(look_up(snapshot, key));
  }
  return {};
}

Result<bool> FinishedSearch::walk_by_time(Snapshot& snapshot, Cursor& live) {
  SLUICE_TRY(live.seek_before(before_row_));
  for (std::size_t count = 1; live.valid() && live.key().starts_with(live::expiry_rows); ++count) {
    const auto [time, name] = live::split_expiry_key(live.key());
    if (found_.size() == search_.limit &&
        FinishPlace{time, live::unit_named(name)} < found_.begin()->first) {
      break;
    }
    if (takes_name(name)) {
      if (++lookups_ > search_lookups_max) {
        from_id_.assign(1, static_cast<char>(Kind::Unit));
        return false;
      }
      SLUICE_TRY(look_up(snapshot, live::unit_named(name)));
    }
    if (count == step_rows_max) {
      before_row_ = live.key();
      return false;
    }
    SLUICE_TRY(live.previous());
  }
  return true;
}

Result<bool> FinishedSearch::read_by_name(Snapshot& snapshot) {
  auto cursor = snapshot.tables().objects(snapshot.head());
  SLUICE_TRY(cursor);
  SLUICE_TRY(cursor->seek(from_id_));
  for (std::size_t count = 0, bytes = 0; is_units_id(cursor->id()); ++count) {
    if (count == step_rows_max || bytes >= step_bytes_max) {
      from_id_ = cursor->id();
      return false;
    }
    bytes += cursor->records().whole.size() + cursor->records().status.size();
    const Key key = key_of_id(cursor->id());
    if (!may_have_units(key.ns)) {
      SLUICE_TRY(cursor->seek(object_id({Kind::Unit, key.ns.str() + '\1', {}})));
      continue;
    }
    if (search_.takes_name(key.ns, key.name)) SLUICE_TRY(add_if_taken(snapshot, *cursor));
    SLUICE_TRY(cursor->next());
  }
  return true;
}

bool FinishedSearch::may_have_units(std::string_view ns) const {
  if (search_.cluster_queue.empty()) return search_.covers(ns);
  return std::ranges::binary_search(local_queues_, ns, {},
                                    [](const Key& queue) { return queue.ns.view(); });
}

bool FinishedSearch::takes_name(std::string_view name) const {
  const std::string_view ns = name.substr(0, name.find('\0'));
  return search_.takes_name(ns, name.substr(std::min(ns.size() + 1, name.size()))) &&
         may_have_units(ns);
}

bool FinishedSearch::takes_definition(const Text& ns, const Text& owner, const Text& queue) const {
  return search_.takes_definition(owner, queue) &&
         (search_.cluster_queue.empty() ||
          std::ranges::binary_search(local_queues_, Key{Kind::LocalQueue, ns, queue}));
}

Result<> FinishedSearch::add_if_taken(Snapshot& snapshot, const ObjectCursor& cursor) {
  const ObjectRecords& records = cursor.records();
  if (records.deleted()) return {};
  auto peek = codec::peek_unit(records.whole);
  SLUICE_TRY(peek);
  if (!takes_definition(key_of_id(cursor.id()).ns, peek->owner, peek->queue_name)) return {};
  if (!records.status.empty()) peek = codec::peek_unit(records.status);
  SLUICE_TRY(peek);
  const std::string_view outcome = outcome_of(peek->status);
  if (outcome.empty() || (!search_.outcome.empty() && search_.outcome != outcome)) return {};

  const Result<ObjectPtr> unit = decode_object(records, snapshot.tables().decoder);
  SLUICE_TRY(unit);
  const FinishPlace place{finished_at(status_of(**unit)).value_or(Timestamp::max()),
                          (*unit)->key()};
  if (place >= FinishPlace{search_.after.finished, search_.after.unit}) return {};
  if (found_.size() == search_.limit && place < found_.begin()->first) return {};
  found_[place] = std::make_shared<const Object>(without_large_fields(**unit));
  if (found_.size() > search_.limit) found_.erase(found_.begin());
  return {};
}

// Deleted units of that name may come before it.
Result<> FinishedSearch::look_up(Snapshot& snapshot, const Key& unit) {
  auto cursor = snapshot.tables().objects(snapshot.head());
  SLUICE_TRY(cursor);
  SLUICE_TRY(cursor->seek(object_id(unit)));
  while (cursor->valid() && key_of_id(cursor->id()) == unit) {
    if (!cursor->records().deleted()) return add_if_taken(snapshot, *cursor);
    SLUICE_TRY(cursor->next());
  }
  return {};
}

}  // namespace sluice::storage
