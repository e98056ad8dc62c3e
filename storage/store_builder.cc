#include "storage/store_builder.h"

#include "engine/model/limits.h"
#include "storage/object_table.h"
#include "storage/usage/accounting.h"
#include "storage/usage/table.h"

namespace sluice::storage {
namespace {

constexpr std::size_t builder_batch_bytes = limits::mib;
constexpr std::size_t builder_batch_hours = 4096;

Result<> require_vacant(const Directory& directory, StoreBuilder::Purpose purpose) {
  const auto contents = directory.contents();
  SLUICE_TRY(contents);
  if (*contents == Directory::Contents::Nothing ||
      (*contents == Directory::Contents::Unfinished && purpose == StoreBuilder::Purpose::Copy)) {
    return {};
  }
  SLUICE_TRY(directory.require_not_in_use());
  return fail(Code::AlreadyExists,
              directory.path() + " is not empty; name a new or empty directory");
}

}  // namespace

Result<std::unique_ptr<StoreBuilder>> StoreBuilder::begin(const Directory& directory,
                                                          Purpose purpose,
                                                          const DatabaseOptions& how) {
  // Before the lock too, which would leave a file in a directory that is not ours.
  SLUICE_TRY(require_vacant(directory, purpose));
  auto lock = directory.lock();
  SLUICE_TRY(lock);
  SLUICE_TRY(require_vacant(directory, purpose));
  SLUICE_TRY(directory.begin(purpose == Purpose::EmptyStore));
  auto database = Database::open(directory, Database::Access::Create, how);
  SLUICE_TRY(database);
  return std::make_unique<StoreBuilder>(directory, std::move(*lock), std::move(*database));
}

StoreBuilder::StoreBuilder(Directory directory, DirectoryLock lock,
                           std::unique_ptr<Database> database)
    : directory_(std::move(directory)),
      lock_(std::move(lock)),
      database_(std::move(database)),
      batch_(*database_),
      live_(*database_, {}) {}

Result<> StoreBuilder::add(const Object& object) {
  Fold::Folded rows;
  rows.revision = object.revision;
  append_imported_record(rows.whole, object);
  const std::string id = object_id(object.key(), object.metadata().created_at);
  write_object_rows(batch_, Table::Current, id, rows);
  write_object_rows(batch_, Table::Base, id, rows);
  SLUICE_TRY(live_.add(object));
  digest_ += digest_of(object.revision);
  ++objects_;
  add_running(running_by_objects_, object);
  return batch_.bytes() < builder_batch_bytes ? Result<>() : batch_.write_unlogged();
}

Result<> StoreBuilder::add(const UsageKey& key, const UsageRow& row) {
  hours_[key].add(row);
  add_running(running_by_hours_, key, row);
  return hours_.size() < builder_batch_hours ? Result<>() : write_hours();
}

Result<> StoreBuilder::write_hours() {
  usage_digest_ += digest_of(hours_);
  SLUICE_TRY(write_usage(*database_, batch_, Table::Current, hours_));
  SLUICE_TRY(write_usage(*database_, batch_, Table::Base, hours_));
  hours_.clear();
  return batch_.write_unlogged();
}

Result<> StoreBuilder::finish(const Identity& identity, JournalPosition start) {
  for (const auto& [queue, row] : running_difference(running_by_hours_, running_by_objects_)) {
    for (const ResourceCharge& more : row.resources)
      add_charge_from(hours_, queue, more, start.time);
  }
  if (!hours_.empty()) SLUICE_TRY(write_hours());
  start.usage_digest = usage_digest_;
  start.digest = digest_;
  write_position(batch_, Table::Current, start);
  write_position(batch_, Table::Base, start);
  SLUICE_TRY(batch_.write_unlogged());
  SLUICE_TRY(live_.finish(start));
  for (const Table table : {Table::Current, Table::Base, Table::Live}) {
    SLUICE_TRY(database_->flush(table));
  }
  database_.reset();
  return directory_.finish(identity, start.revision);
}

}  // namespace sluice::storage
