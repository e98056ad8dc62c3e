#include "storage/seed.h"

#include <random>

#include "engine/model/limits.h"
#include "storage/ledger_table.h"
#include "storage/rows.h"

namespace sluice::storage {
namespace {

constexpr std::size_t seed_batch_bytes = limits::mib;
constexpr std::size_t seed_batch_hours = 4096;

Result<> require_vacant(const Directory& directory, Seed::Purpose purpose) {
  const auto contents = directory.contents();
  SLUICE_TRY(contents);
  if (*contents == Directory::Contents::Nothing ||
      (*contents == Directory::Contents::Unfinished && purpose == Seed::Purpose::Copy)) {
    return {};
  }
  SLUICE_TRY(directory.require_not_in_use());
  return fail(Code::AlreadyExists,
              directory.path() + " is not empty; name a new or empty directory");
}

}  // namespace

Uid random_uid() {
  thread_local std::random_device device;
  std::uniform_int_distribution<std::uint64_t> any;
  // The bits that mark a random UUID.
  return {(any(device) & ~0xf000ULL) | 0x4000, (any(device) >> 2) | (1ULL << 63)};
}

Revision incarnation_start(Revision head, Timestamp now) {
  // No store makes a change every microsecond, so its revisions never catch up with the clock.
  const auto microseconds = std::max<std::int64_t>(now.time_since_epoch().count(), 1);
  return std::max(head, Revision{static_cast<std::uint64_t>(microseconds - 1)});
}

Result<std::unique_ptr<Seed>> Seed::begin(const Directory& directory, Purpose purpose) {
  // Before the lock too, which would leave a file in a directory that is not ours.
  SLUICE_TRY(require_vacant(directory, purpose));
  auto lock = directory.lock();
  SLUICE_TRY(lock);
  SLUICE_TRY(require_vacant(directory, purpose));
  SLUICE_TRY(directory.begin(purpose == Purpose::EmptyStore));
  auto database = Database::open(directory, Database::Access::Create);
  SLUICE_TRY(database);
  return std::make_unique<Seed>(directory, std::move(*lock), std::move(*database));
}

Seed::Seed(Directory directory, DirectoryLock lock, std::unique_ptr<Database> database)
    : directory_(std::move(directory)),
      lock_(std::move(lock)),
      database_(std::move(database)),
      batch_(*database_) {}

Result<> Seed::add(const Object& object) {
  Fold::Folded rows;
  rows.revision = object.revision;
  codec::append_record(rows.whole, ChangeType::Created, Cause::Imported, {}, object,
                       codec::Extent::Whole);
  const std::string id = object_id(object.key(), object.metadata().created_at);
  write_rows(batch_, Table::Current, id, rows);
  write_rows(batch_, Table::Base, id, rows);
  digest_ += digest_of(object.revision);
  ++objects_;
  add_running(running_by_objects_, object);
  return batch_.bytes() < seed_batch_bytes ? Result<>() : batch_.write_unlogged();
}

Result<> Seed::add(const LedgerKey& key, const LedgerRow& row) {
  hours_[key].add(row);
  add_running(running_by_hours_, key, row);
  return hours_.size() < seed_batch_hours ? Result<>() : write_hours();
}

Result<> Seed::write_hours() {
  for (const auto& [key, row] : hours_) usage_digest_ += digest_of(key, row);
  SLUICE_TRY(write_ledger(*database_, batch_, Table::Current, hours_));
  SLUICE_TRY(write_ledger(*database_, batch_, Table::Base, hours_));
  hours_.clear();
  return batch_.write_unlogged();
}

Result<> Seed::finish(const Identity& identity, JournalPosition start) {
  for (const auto& [queue, row] : running_difference(running_by_hours_, running_by_objects_)) {
    for (const LedgerResource& more : row.resources) note_charge(hours_, queue, more, start.time);
  }
  if (!hours_.empty()) SLUICE_TRY(write_hours());
  start.usage_digest = usage_digest_;
  start.digest = digest_;
  write_position(batch_, Table::Current, start);
  write_position(batch_, Table::Base, start);
  SLUICE_TRY(batch_.write_unlogged());
  SLUICE_TRY(database_->flush(Table::Current));
  SLUICE_TRY(database_->flush(Table::Base));
  database_.reset();
  return directory_.finish(identity, start.revision);
}

Result<Incarnation> Seed::finish_incarnation(Revision head, Timestamp now, Uid id) {
  if (id == Uid{}) id = random_uid();
  SLUICE_TRY(finish({id}, {.revision = head, .time = now}));
  return Incarnation{id, head, objects_};
}

}  // namespace sluice::storage
