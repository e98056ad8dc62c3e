#include "storage/store.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "engine/model/check.h"
#include "storage/db/reserve_file.h"
#include "storage/live_table.h"
#include "storage/object_table.h"
#include "storage/random_uid.h"
#include "storage/scrub.h"
#include "storage/startup_check.h"
#include "storage/store_builder.h"
#include "storage/usage/table.h"

namespace sluice::storage {
namespace {

// RocksDB lets one writer in at a time, so a commit may wait for one batch of a fold or one trim.
constexpr std::size_t fold_batch_rows_min = 128;
constexpr std::uint64_t trim_step_bytes_min = 96 * limits::kib;
constexpr std::uint64_t trim_step_bytes_max = 512 * limits::kib;
constexpr std::uint64_t fold_step_bytes = 2 * Store::fold_bytes_due;

// `current` is flushed after this much of the journal, which bounds what a start has to replay.
constexpr std::uint64_t replay_bytes_max = 32 * limits::mib;

// Trimming starts about 3% past the age limit, and goes about 3% below the size limit, so that it
// works in batches and not once for each commit.
constexpr int trim_slack_divisor = 32;

}  // namespace

struct Store::Impl {
  // Kept in memory for the calls that must not block.
  struct Positions : StorePositions {
    Timestamp oldest;  // The time of the first commit above the floor, if there is one.
  };

  Directory directory;
  DirectoryLock lock;
  Identity identity;
  Retention retention;
  std::unique_ptr<ReserveFile> reserve;
  std::shared_ptr<Database> database;
  std::uint64_t bytes_max_without_room = 0;

  std::mutex append_mutex;

  std::mutex high_water_mutex;
  Revision high_water_mark{};  // As last written.

  // Held while folding, trimming or compacting. It guards the next four.
  std::mutex maintenance_mutex;
  std::optional<LiveTable> live;  // Unless the format lacks it.
  std::optional<Scrub> scrub;
  Revision flushed{};               // `current` and `live` are durable at least this far.
  std::uint64_t flush_started = 0;  // The position's record_bytes at the last flush.

  mutable std::mutex positions_mutex;
  Positions positions;

  Positions read_positions() const {
    const std::scoped_lock guard(positions_mutex);
    return positions;
  }

  std::uint64_t bytes_max() const {
    return reserve->held() ? retention.bytes_max
                           : std::min(retention.bytes_max, bytes_max_without_room);
  }

  Journal journal() const { return Journal(database->cursor(Table::Journal)); }

  Result<> recover(const StoreOptions& options);
  Result<> recover_live();
  Result<Fold> gather(const JournalPosition& from, const JournalPosition& head) const;
  Result<> fold_step();
  Result<> flush_folded(Result<> (Database::*flush)(Table)) const;
  Result<> fold_to(Revision revision);
  Result<> set_floor(const JournalPosition& floor);
  Result<> trim_step(Timestamp now);
};

Result<> Store::Impl::recover(const StoreOptions& options) {
  const auto warn = [&](const std::string& message) {
    if (options.warn) options.warn(message);
  };
  // Opening for writing deletes the log, so whatever can refuse the store comes first.
  std::optional<LogFault> torn_log;
  const bool is_small = directory.disk().size(directory.database()) <= options.checked_bytes_max;
  {
    const auto checked = check_stopped_store(directory, identity);
    SLUICE_TRY(checked);
    if (is_small) SLUICE_TRY(checked->snapshot.database().verify_checksums());
    high_water_mark = checked->high_water_mark;
    torn_log = checked->torn_log;
  }
  reserve = std::make_unique<ReserveFile>(directory, options.reserve_bytes);
  if (!reserve->held()) {
    warn(
        fmt::format("the disk of {} is nearly full; nothing can be created until {} MiB are free, "
                    "and up to half of the history is trimmed to make room",
                    directory.path(), (2 * reserve->bytes() + limits::mib - 1) / limits::mib));
  }
  if (torn_log) {
    const auto copy = heal_log(directory, *torn_log);
    SLUICE_TRY(copy);
    warn(fmt::format("dropped an unfinished write at the end of {}; {} is the log as it was",
                     torn_log->file, *copy));
  }

  const auto old_logs = list_logs(directory);
  SLUICE_TRY(old_logs);
  // This also makes durable what the log held, should its last sync have failed.
  auto opened = Database::open(directory, Database::Access::Write,
                               {identity.format, reserve->bytes(), options.write_buffer_bytes});
  SLUICE_TRY(opened);
  database = std::move(*opened);
  if (!is_small) scrub.emplace(*database);
  // RocksDB's own deletion may fail or be lost. A log that came back with a torn end, before later
  // commits, would look like damage.
  for (const std::string& log : *old_logs) SLUICE_TRY(directory.disk().remove(log));
  if (!old_logs->empty()) SLUICE_TRY(directory.disk().sync_parent(old_logs->front()));
  auto snapshot = Snapshot::open(directory, identity.id, database);
  SLUICE_TRY(snapshot);
  const StorePositions& found = snapshot->positions();
  positions = {found};
  SLUICE_TRY(set_floor(found.floor));
  flushed = found.folded.revision;
  flush_started = found.folded.record_bytes;
  // History may be what filled the disk. Half of it is given up, if that frees enough to matter.
  bytes_max_without_room = std::max((found.head.bytes - found.floor.bytes) / 2, reserve->bytes());
  SLUICE_TRY(fold_to(found.head.revision));
  return database->has_live_table() ? recover_live() : Result<>();
}

// Each table is flushed by itself, so after a crash `live` has a position of its own.
Result<> Store::Impl::recover_live() {
  Cursor rows = database->cursor(Table::Live);
  Result<JournalPosition> position = read_position(rows);
  SLUICE_TRY(position);
  Result<FinishedTotals> totals = read_finished_totals(rows);
  SLUICE_TRY(totals);
  live.emplace(*database, *std::move(totals));
  flushed = std::min(flushed, position->revision);
  flush_started = std::min(flush_started, position->record_bytes);
  while (*position != positions.head) {
    const Result<Fold> fold = gather(*position, positions.head);
    SLUICE_TRY(fold);
    SLUICE_TRY(live->write(*fold, fold_batch_rows_min, LiveTable::Rows::MayBeAhead));
    position = fold->end();
  }
  return database->open_files(Table::Live);
}

Result<Fold> Store::Impl::gather(const JournalPosition& from, const JournalPosition& head) const {
  Journal entries = journal();
  Fold fold(from);
  while (fold.end() != head && fold.end().record_bytes - from.record_bytes < fold_step_bytes) {
    SLUICE_TRY(fold.extend(entries, next(fold.end().revision)));
  }
  return fold;
}

Result<> Store::Impl::flush_folded(Result<> (Database::*flush)(Table)) const {
  SLUICE_TRY(std::invoke(flush, *database, Table::Current));
  return live ? std::invoke(flush, *database, Table::Live) : Result<>();
}

Result<> Store::Impl::fold_step() {
  const Positions before = read_positions();
  if (before.folded == before.head) return {};
  const Result<Fold> gathered = gather(before.folded, before.head);
  SLUICE_TRY(gathered);
  const Fold& fold = *gathered;

  // If commits follow each other closely, only one batch gets in between two. To keep up, it must
  // then hold more than a commit brings.
  const std::size_t commits = fold.end().commits - before.folded.commits;
  const std::size_t batch_rows = std::max(fold_batch_rows_min, 4 * fold.objects().size() / commits);
  Database::Batch batch(*database);
  for (const auto& [object_id, object] : fold.objects()) {
    write_object_rows(batch, Table::Current, object_id, object);
    if (batch.count() >= batch_rows) SLUICE_TRY(batch.write_unlogged());
  }
  SLUICE_TRY(write_usage(*database, batch, Table::Current, fold.usage()));
  write_position(batch, Table::Current, fold.end());
  SLUICE_TRY(batch.write_unlogged());
  if (live) SLUICE_TRY(live->write(fold, 2 * batch_rows, LiveTable::Rows::AtThePosition));
  {
    const std::scoped_lock guard(positions_mutex);
    positions.folded = fold.end();
  }
  if (fold.end().record_bytes - flush_started < replay_bytes_max) return {};
  flush_started = fold.end().record_bytes;
  return flush_folded(&Database::start_flush);
}

Result<> Store::Impl::fold_to(Revision revision) {
  while (read_positions().folded.revision < revision) SLUICE_TRY(fold_step());
  return {};
}

Result<> Store::Impl::set_floor(const JournalPosition& floor) {
  {
    const std::scoped_lock guard(positions_mutex);
    positions.floor = floor;
    if (floor == positions.head) return {};  // The next append sets `oldest`.
  }
  Journal entries = journal();
  const auto oldest = entries.entry_after(floor);
  SLUICE_TRY(oldest);
  const std::scoped_lock guard(positions_mutex);
  positions.oldest = oldest->header.end.time;
  return {};
}

Result<> Store::Impl::trim_step(Timestamp now) {
  const Positions before = read_positions();
  const std::uint64_t limit = bytes_max();
  const std::uint64_t held = before.head.bytes - before.floor.bytes;
  const bool too_large = held > limit;
  const std::uint64_t bytes_kept = too_large ? limit - limit / trim_slack_divisor : limit;
  // A busy store is always at its limit. Its steps are no larger than it takes to keep up.
  const std::uint64_t step_bytes =
      too_large ? std::clamp(held - limit, trim_step_bytes_min, trim_step_bytes_max)
                : trim_step_bytes_max;
  Journal entries = journal();
  Fold fold(before.floor);
  while (fold.end() != before.head &&
         fold.end().record_bytes - before.floor.record_bytes < step_bytes) {
    const auto entry = entries.entry_after(fold.end());
    SLUICE_TRY(entry);
    const bool young = entry->header.end.time + retention.age_max > now;
    if (young && before.head.bytes - fold.end().bytes <= bytes_kept) break;
    SLUICE_TRY(fold.add(*entry));
  }
  const JournalPosition floor = fold.end();
  if (floor == before.floor) return {};

  // After a crash, the tables must find the journal where their files end.
  if (flushed < floor.revision) {
    SLUICE_TRY(fold_to(before.head.revision));
    SLUICE_TRY(flush_folded(&Database::flush));
    flushed = before.head.revision;
  }
  Database::Batch batch(*database);
  for (const auto& [object_id, object] : fold.objects()) {
    write_object_rows(batch, Table::Base, object_id, object);
  }
  SLUICE_TRY(write_usage(*database, batch, Table::Base, fold.usage()));
  write_position(batch, Table::Base, floor);
  // Synced, so that a crash can tear nothing but the log's last record.
  SLUICE_TRY(batch.write_synced());

  SLUICE_TRY(set_floor(floor));
  return database->drop_entries_through(entry_key(floor.revision));
}

Result<std::unique_ptr<Store>> Store::open(const StoreOptions& options) {
  const Directory directory(options.directory, options.disk);
  const auto open_or_create = [&]() -> Result<std::unique_ptr<Store>> {
    if (directory.contents() == Directory::Contents::Nothing) {
      const auto builder = StoreBuilder::begin(directory, StoreBuilder::Purpose::EmptyStore);
      SLUICE_TRY(builder);
      SLUICE_TRY((*builder)->finish({options.new_id == Uid{} ? random_uid() : options.new_id}, {}));
    }
    const auto identity = directory.identity();
    SLUICE_TRY(identity);
    if (identity->backup && !options.backup) {
      return fail(Code::Invalid,
                  fmt::format("{0} is a backup; make a store from it with `sluice store restore "
                              "--from {0} --data NEW`",
                              directory.path()));
    }
    auto lock = directory.lock();
    SLUICE_TRY(lock);
    std::unique_ptr<Impl> impl(new Impl{directory, std::move(*lock), *identity, options.retention});
    SLUICE_TRY(impl->recover(options));
    auto store = std::make_unique<Store>(std::move(impl));
    SLUICE_TRY(store->write_high_water_mark());
    return store;
  };
  return open_or_create().map_error(
      [&](Error error) { return directory.with_advice(std::move(error)); });
}

Store::Store(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Store::~Store() = default;

Uid Store::id() const { return impl_->identity.id; }
Database& Store::database() const { return *impl_->database; }
const Directory& Store::directory() const { return impl_->directory; }
Revision Store::folded() const { return impl_->read_positions().folded.revision; }
JournalPosition Store::head() const { return impl_->read_positions().head; }
JournalPosition Store::floor() const { return impl_->read_positions().floor; }

Result<> Store::append(std::span<const std::string> entries) {
  SLUICE_CHECK(impl_->identity.format == format_version);
  const std::scoped_lock guard(impl_->append_mutex);
  Database::Batch batch(*impl_->database);
  JournalPosition end = head();
  Timestamp first_time;
  for (const std::string& entry : entries) {
    const auto header = unpack_header(entry);
    SLUICE_TRY(header);
    SLUICE_TRY(header->require_after(end));
    end = header->end;
    if (batch.count() == 0) first_time = end.time;
    batch.put(Table::Journal, entry_key(end.revision), entry);
  }
  if (const Result<> written = with_advice(batch.write_synced()); !written) {
    return fail(Code::OutcomeUnknown, written.error().message);
  }
  const std::scoped_lock no_reader(impl_->positions_mutex);
  Impl::Positions& positions = impl_->positions;
  if (positions.floor == positions.head) positions.oldest = first_time;
  positions.head = end;
  return {};
}

Result<Snapshot> Store::snapshot() const {
  return with_advice(Snapshot::open(impl_->directory, id(), impl_->database));
}

Result<> Store::fold() {
  const std::scoped_lock guard(impl_->maintenance_mutex);
  return with_advice(impl_->fold_step());
}

std::uint64_t Store::unfolded_bytes() const {
  const Impl::Positions positions = impl_->read_positions();
  return positions.head.record_bytes - positions.folded.record_bytes;
}

Result<> Store::write_high_water_mark() {
  const std::scoped_lock guard(impl_->high_water_mutex);
  const Revision durable = head().revision;
  if (durable == impl_->high_water_mark) return {};
  SLUICE_TRY(impl_->directory.write_high_water_mark(durable));
  impl_->high_water_mark = durable;
  return {};
}

std::optional<Timestamp> Store::trim_due() const {
  const Impl::Positions positions = impl_->read_positions();
  if (positions.floor == positions.head) return std::nullopt;
  if (positions.head.bytes - positions.floor.bytes > impl_->bytes_max()) return Timestamp{};
  const Duration age_max = impl_->retention.age_max;
  return positions.oldest + age_max + age_max / trim_slack_divisor;
}

Result<> Store::trim(Timestamp now) {
  const std::scoped_lock guard(impl_->maintenance_mutex);
  return with_advice(impl_->trim_step(now));
}

bool Store::is_scrubbed() const { return !impl_->scrub || impl_->scrub->is_done(); }

Result<> Store::scrub() {
  const std::scoped_lock guard(impl_->maintenance_mutex);
  return is_scrubbed() ? Result<>() : with_advice(impl_->scrub->step());
}

bool Store::has_room() { return impl_->reserve->take(); }

Result<> Store::compact() {
  const std::scoped_lock guard(impl_->maintenance_mutex);
  return with_advice(impl_->database->compact(entry_key(floor().revision)));
}

Result<> Store::close() {
  SLUICE_TRY(write_high_water_mark());
  const std::scoped_lock guard(impl_->maintenance_mutex);
  SLUICE_TRY(with_advice(impl_->fold_to(head().revision)));
  for (const Table table : impl_->database->tables()) {
    SLUICE_TRY(with_advice(impl_->database->flush(table)));
  }
  // A backup is closed after each run, and is never trimmed.
  return impl_->identity.backup ? with_advice(impl_->database->merge_small_entry_files())
                                : Result<>();
}

}  // namespace sluice::storage
