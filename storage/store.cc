#include "storage/store.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "storage/examination.h"
#include "storage/ledger_table.h"
#include "storage/reserve.h"
#include "storage/seed.h"
#include "storage/snapshot_parts.h"

namespace sluice::storage {
namespace {

// RocksDB lets one writer in at a time, so a commit may wait for one batch of a fold or one trim.
constexpr std::size_t fold_batch_rows_min = 128;
constexpr std::uint64_t trim_step_bytes_min = 96 * limits::kib;
constexpr std::uint64_t trim_step_bytes_max = 512 * limits::kib;
constexpr std::uint64_t fold_step_bytes = 2 * Store::fold_bytes_due;

// `current` is flushed after this much of the journal, which bounds what a start has to replay.
constexpr std::uint64_t replay_bytes_max = 32 * limits::mib;

// Trimming starts this share above a limit or goes this share below it, so that it works in rare
// steps and not once for each commit.
constexpr int trim_slack_divisor = 32;

}  // namespace

struct Store::Parts {
  // All that the calls that do not block need.
  struct Marks {
    JournalPosition floor;
    JournalPosition folded;
    JournalPosition head;
    Timestamp oldest;  // The time of the first commit above the floor, if there is one.
  };

  Directory directory;
  DirectoryLock lock;
  Uid id;
  bool is_backup;
  Retention retention;
  std::unique_ptr<Reserve> reserve;
  std::shared_ptr<Database> database;
  std::uint64_t bytes_max_without_room = 0;

  std::mutex appending;

  std::mutex marking;
  Revision marked{};

  std::mutex upkeep;                // Of folding and trimming, and the next two.
  Revision flushed{};               // `current` is durable at least this far.
  std::uint64_t flush_started = 0;  // The position's record_bytes at the last flush.

  mutable std::mutex reading;
  Marks marks;

  Marks read() const {
    const std::scoped_lock guard(reading);
    return marks;
  }

  template <class T>
  Result<T> explained(Result<T> result) const {
    if (!result) return tl::unexpected(directory.explained(std::move(result.error())));
    return result;
  }

  std::uint64_t bytes_max() const {
    return reserve->held() ? retention.bytes_max
                           : std::min(retention.bytes_max, bytes_max_without_room);
  }

  Result<Journal> journal() const {
    auto cursors = database->cursors();
    SLUICE_TRY(cursors);
    return Journal(std::move(cursors->journal));
  }

  Result<> recover(const StoreOptions& options);
  Result<> fold_step();
  Result<> fold_to(Revision revision);
  Result<> set_floor(const JournalPosition& floor);
  Result<> trim_step(Timestamp now);
};

Result<> Store::Parts::recover(const StoreOptions& options) {
  const auto warn = [&](const std::string& message) {
    if (options.warn) options.warn(message);
  };
  // Opening for writing deletes the log, so whatever can refuse the store comes first.
  std::optional<LogFault> torn_log;
  {
    const auto examination = examine_stopped(directory, id);
    SLUICE_TRY(examination);
    SLUICE_TRY(examination->snapshot.parts().database->verify_checksums());
    marked = examination->mark;
    torn_log = examination->torn_log;
  }
  reserve = std::make_unique<Reserve>(directory, options.reserve_bytes);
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
  auto opened = Database::open(directory, Database::Access::Write, reserve->bytes());
  SLUICE_TRY(opened);
  database = std::move(*opened);
  // RocksDB's own deletion may fail or be lost. A log that came back with a torn end, before later
  // commits, would look like damage.
  for (const std::string& log : *old_logs) SLUICE_TRY(directory.disk().remove(log));
  if (!old_logs->empty()) SLUICE_TRY(directory.disk().sync_parent(old_logs->front()));
  auto snapshot = Snapshot::Parts::open(directory, id, database);
  SLUICE_TRY(snapshot);
  Snapshot::Parts& found = snapshot->parts();
  marks = {found.floor, found.folded, found.head};
  SLUICE_TRY(set_floor(found.floor));
  flushed = found.folded.revision;
  flush_started = found.folded.record_bytes;
  // History may be what filled the disk. Half of it is given up, if that frees enough to matter.
  bytes_max_without_room = std::max((found.head.bytes - found.floor.bytes) / 2, reserve->bytes());
  return fold_to(found.head.revision);
}

Result<> Store::Parts::fold_step() {
  const Marks before = read();
  if (before.folded == before.head) return {};
  auto entries = journal();
  SLUICE_TRY(entries);
  Fold fold(before.folded);
  while (fold.end() != before.head &&
         fold.end().record_bytes - before.folded.record_bytes < fold_step_bytes) {
    SLUICE_TRY(fold.extend(*entries, next(fold.end().revision)));
  }

  // If commits follow each other closely, only one batch gets in between two. To keep up, it must
  // then hold more than a commit brings.
  const std::size_t commits = fold.end().commits - before.folded.commits;
  const std::size_t batch_rows = std::max(fold_batch_rows_min, 2 * fold.objects().size() / commits);
  Database::Batch batch(*database);
  for (const auto& [object_id, object] : fold.objects()) {
    write_rows(batch, Table::Current, object_id, object);
    if (batch.count() >= batch_rows) SLUICE_TRY(batch.write_unlogged());
  }
  SLUICE_TRY(write_ledger(*database, batch, Table::Current, fold.ledger()));
  write_position(batch, Table::Current, fold.end());
  SLUICE_TRY(batch.write_unlogged());
  {
    const std::scoped_lock guard(reading);
    marks.folded = fold.end();
  }
  if (fold.end().record_bytes - flush_started < replay_bytes_max) return {};
  flush_started = fold.end().record_bytes;
  return database->start_flush(Table::Current);
}

Result<> Store::Parts::fold_to(Revision revision) {
  while (read().folded.revision < revision) SLUICE_TRY(fold_step());
  return {};
}

Result<> Store::Parts::set_floor(const JournalPosition& floor) {
  {
    const std::scoped_lock guard(reading);
    marks.floor = floor;
    if (floor == marks.head) return {};  // The next append sets `oldest`.
  }
  auto entries = journal();
  SLUICE_TRY(entries);
  const auto oldest = entries->entry_after(floor);
  SLUICE_TRY(oldest);
  const std::scoped_lock guard(reading);
  marks.oldest = oldest->header.end.time;
  return {};
}

Result<> Store::Parts::trim_step(Timestamp now) {
  const Marks before = read();
  const std::uint64_t limit = bytes_max();
  const std::uint64_t held = before.head.bytes - before.floor.bytes;
  const bool too_large = held > limit;
  const std::uint64_t bytes_kept = too_large ? limit - limit / trim_slack_divisor : limit;
  // A busy store is always at its limit. Its steps are no larger than it takes to keep up.
  const std::uint64_t step_bytes =
      too_large ? std::clamp(held - limit, trim_step_bytes_min, trim_step_bytes_max)
                : trim_step_bytes_max;
  auto entries = journal();
  SLUICE_TRY(entries);
  Fold fold(before.floor);
  while (fold.end() != before.head &&
         fold.end().record_bytes - before.floor.record_bytes < step_bytes) {
    const auto entry = entries->entry_after(fold.end());
    SLUICE_TRY(entry);
    const bool young = entry->header.end.time + retention.age_max > now;
    if (young && before.head.bytes - fold.end().bytes <= bytes_kept) break;
    SLUICE_TRY(fold.add(*entry));
  }
  const JournalPosition floor = fold.end();
  if (floor == before.floor) return {};

  // After a crash, `current` must find the journal where its files end.
  if (flushed < floor.revision) {
    SLUICE_TRY(fold_to(before.head.revision));
    SLUICE_TRY(database->flush(Table::Current));
    flushed = before.head.revision;
  }
  Database::Batch batch(*database);
  for (const auto& [object_id, object] : fold.objects()) {
    write_rows(batch, Table::Base, object_id, object);
  }
  SLUICE_TRY(write_ledger(*database, batch, Table::Base, fold.ledger()));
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
      const auto seed = Seed::begin(directory, Seed::Purpose::EmptyStore);
      SLUICE_TRY(seed);
      SLUICE_TRY((*seed)->finish({options.new_id == Uid{} ? random_uid() : options.new_id}, {}));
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
    std::unique_ptr<Parts> parts(
        new Parts{directory, std::move(*lock), identity->id, identity->backup, options.retention});
    SLUICE_TRY(parts->recover(options));
    auto store = std::make_unique<Store>(std::move(parts));
    SLUICE_TRY(store->write_mark());
    return store;
  };
  return open_or_create().map_error(
      [&](Error error) { return directory.explained(std::move(error)); });
}

Store::Store(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Store::~Store() = default;

Uid Store::id() const { return parts_->id; }
JournalPosition Store::head() const { return parts_->read().head; }
JournalPosition Store::floor() const { return parts_->read().floor; }

Result<> Store::append(std::span<const std::string> entries) {
  const std::scoped_lock guard(parts_->appending);
  Database::Batch batch(*parts_->database);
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
  if (const Result<> written = parts_->explained(batch.write_synced()); !written) {
    return fail(Code::OutcomeUnknown, written.error().message);
  }
  const std::scoped_lock no_reader(parts_->reading);
  Parts::Marks& marks = parts_->marks;
  if (marks.floor == marks.head) marks.oldest = first_time;
  marks.head = end;
  return {};
}

Result<Snapshot> Store::snapshot() const {
  return parts_->explained(Snapshot::Parts::open(parts_->directory, parts_->id, parts_->database));
}

Result<> Store::fold() {
  const std::scoped_lock guard(parts_->upkeep);
  return parts_->explained(parts_->fold_step());
}

std::uint64_t Store::unfolded_bytes() const {
  const Parts::Marks marks = parts_->read();
  return marks.head.record_bytes - marks.folded.record_bytes;
}

Result<> Store::write_mark() {
  const std::scoped_lock guard(parts_->marking);
  const Revision durable = head().revision;
  if (durable == parts_->marked) return {};
  SLUICE_TRY(parts_->directory.write_mark(durable));
  parts_->marked = durable;
  return {};
}

std::optional<Timestamp> Store::trim_due() const {
  const Parts::Marks marks = parts_->read();
  if (marks.floor == marks.head) return std::nullopt;
  if (marks.head.bytes - marks.floor.bytes > parts_->bytes_max()) return Timestamp{};
  const Duration age_max = parts_->retention.age_max;
  return marks.oldest + age_max + age_max / trim_slack_divisor;
}

Result<> Store::trim(Timestamp now) {
  const std::scoped_lock guard(parts_->upkeep);
  return parts_->explained(parts_->trim_step(now));
}

bool Store::has_room() { return parts_->reserve->take(); }

Result<> Store::compact() {
  const std::scoped_lock guard(parts_->upkeep);
  return parts_->explained(parts_->database->compact(entry_key(floor().revision)));
}

Result<> Store::close() {
  SLUICE_TRY(write_mark());
  const std::scoped_lock guard(parts_->upkeep);
  SLUICE_TRY(parts_->explained(parts_->fold_to(head().revision)));
  for (const Table table : {Table::Journal, Table::Current, Table::Base}) {
    SLUICE_TRY(parts_->explained(parts_->database->flush(table)));
  }
  // A backup is closed after each run, and is never trimmed.
  return parts_->is_backup ? parts_->explained(parts_->database->merge_small_entry_files())
                           : Result<>();
}

}  // namespace sluice::storage
