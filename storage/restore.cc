#include "storage/restore.h"

#include <fmt/core.h>

#include "storage/checkpoint.h"
#include "storage/ledger_table.h"
#include "storage/offline.h"
#include "storage/seed.h"
#include "storage/snapshot_parts.h"

namespace sluice::storage {
namespace {

Result<Revision> transaction_end_up_to(Snapshot& snapshot, Revision revision) {
  if (revision == snapshot.floor()) return revision;
  const auto notes = snapshot.parts().journal.transactions(revision);
  SLUICE_TRY(notes);
  const auto note = std::ranges::lower_bound(*notes, revision, {}, &TransactionNote::last);
  return note->last == revision ? revision : Revision{number(note->first) - 1};
}

// As a change of its own, so that a client's cache does not take it for the version that it has.
Object held(Object queue, Revision revision) {
  queue.edit_spec<ClusterQueueSpec>().stop_policy = StopPolicy::Hold;
  ++queue.definition.edit().metadata.generation;
  queue.revision = queue.defined_at = queue.edited_at = revision;
  return queue;
}

Result<RestoreReport> restore_from(Snapshot& source, Revision at, const RestoreOptions& options,
                                   Timestamp now, const Progress& progress) {
  const auto boundary = transaction_end_up_to(source, at);
  SLUICE_TRY(boundary);
  const auto begun = Seed::begin(Directory(options.directory, options.disk), Seed::Purpose::Copy);
  SLUICE_TRY(begun);
  Seed& seed = **begun;

  RestoreReport report{.revision = *boundary};
  Revision head = incarnation_start(source.head(), now);
  Tally tally(progress, "objects restored");
  const Result<> copied = source.scan({}, *boundary, [&](const ObjectPtr& object) -> Result<> {
    SLUICE_TRY(tally.add());
    if (!options.hold || object->kind() != Kind::ClusterQueue ||
        object->spec_as<ClusterQueueSpec>().stop_policy != StopPolicy::None) {
      return seed.add(*object);
    }
    ++report.queues_held;
    head = next(head);
    return seed.add(held(*object, head));
  });
  SLUICE_TRY(copied);
  SLUICE_TRY(scan_hours(source, *boundary,
                        [&](const auto& key, const auto& row) { return seed.add(key, row); }));
  return seed.finish_incarnation(head, now, options.new_id).map([&](const Incarnation& store) {
    report.store = store;
    return report;
  });
}

}  // namespace

Result<Revision> revision_of(Snapshot& snapshot, const Point& point) {
  if (const auto* time = std::get_if<Timestamp>(&point)) return snapshot.revision_at(*time);
  const auto* revision = std::get_if<Revision>(&point);
  if (revision == nullptr) return snapshot.head();
  SLUICE_TRY(snapshot.parts().require_kept(*revision));
  return *revision;
}

Result<RestoreReport> restore(const RestoreOptions& options, Timestamp now,
                              const Progress& progress) {
  const Directory from(options.from, options.disk);
  const auto stores = from.stores();
  SLUICE_TRY(stores);
  SLUICE_TRY(from.require_outside(Directory(options.directory)));
  std::optional<Error> newest_refusal;
  for (auto store = stores->rbegin(); store != stores->rend(); ++store) {
    auto source = open_read_only(store->path(), options.disk);
    SLUICE_TRY(source);
    const auto at = revision_of(source->snapshot, options.at);
    if (at) return restore_from(source->snapshot, *at, options, now, progress);
    if (at.error().code != Code::Expired) return tl::unexpected(store->explained(at.error()));
    if (!newest_refusal) newest_refusal = at.error();
  }
  return tl::unexpected(*newest_refusal);
}

Result<> require_no_node(const std::string& directory) {
  const Directory place(directory);
  SLUICE_TRY(complete_replacement(place));
  const Result<Identity> identity = place.identity();
  if (!identity && identity.error().code == Code::Io) return tl::unexpected(identity.error());
  // Opening the store says what else is wrong.
  if (!identity || identity->node == Uid{}) return {};
  return fail(Code::Invalid,
              fmt::format("{0} belongs to a node of a group; start it with the group's --etcd, or "
                          "leave the group for good with `sluice store leave --data {0}`",
                          place.path()));
}

Result<RestoreReport> leave_group(const std::string& directory, Timestamp now,
                                  const Progress& progress) {
  const Directory place(directory);
  SLUICE_TRY(complete_replacement(place));
  const Result<Identity> identity = place.identity();
  if (!identity) return tl::unexpected(place.explained(identity.error()));
  if (identity->node == Uid{}) {
    return fail(Code::Invalid, place.path() + " is in no group, so it has none to leave");
  }
  // Opening it for writing makes its whole log count, which a reader beside the lock would not.
  auto store = Store::open({.directory = directory, .reserve_bytes = 0});
  SLUICE_TRY(store);
  Result<RestoreReport> made = place.replacement().and_then([&](const Directory& fresh) {
    return (*store)->snapshot().and_then([&](Snapshot source) {
      return restore_from(source, source.head(), {.directory = fresh.path()}, now, progress);
    });
  });
  SLUICE_TRY(made);
  store->reset();
  const auto lock = place.lock();
  SLUICE_TRY(lock);
  SLUICE_TRY(place.replace());
  return made;
}

}  // namespace sluice::storage
