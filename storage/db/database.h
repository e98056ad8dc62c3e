#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/model/limits.h"
#include "storage/db/directory.h"
#include "storage/db/position.h"

namespace rocksdb {
class Iterator;
class WriteBatch;
}  // namespace rocksdb

namespace sluice::storage {

// The column families. `current` has the objects and usage totals near the head of the journal, and
// `base` has them at its floor. `live`, which format 1 lacks, has what a server keeps in memory.
enum class Table : std::uint8_t { Journal, Current, Base, Live };

// Of `current`. Those of the other tables follow from it.
inline constexpr std::size_t write_buffer_bytes_max = 32 * limits::mib;

struct DatabaseOptions {
  std::uint32_t format = format_version;
  // A writer flushes its log so early that this much free space is enough to open it again. Zero
  // sets no such bound.
  std::uint64_t recovery_bytes = 0;
  std::size_t write_buffer_bytes = write_buffer_bytes_max;
};

// An iterator over one table. It must not outlive its database.
class Cursor {
 public:
  explicit Cursor(rocksdb::Iterator* iterator);  // Takes it over.
  Cursor(Cursor&& other) noexcept;
  Cursor& operator=(Cursor&& other) noexcept;
  ~Cursor();

  // Each fails if the disk does, and leaves valid() false if there is no such row.
  Result<> seek(std::string_view key);         // The first row at or after it.
  Result<> seek_before(std::string_view key);  // The last row before it.
  Result<> seek_last();
  Result<> next();
  Result<> previous();

  bool valid() const;
  std::string_view key() const;  // Both hold until the cursor moves.
  std::string_view value() const;

 private:
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

// A consistent view of all tables but `live`. `base` has two, so that a scan of it can be mixed
// with look-ups.
struct Cursors {
  Cursor journal;
  Cursor current;
  Cursor base;
  Cursor base_lookup;
};

// RocksDB with our tables and settings. Any thread may use it. After a failed write or flush, it
// refuses all others with the same error.
class Database {
 public:
  enum class Access : std::uint8_t {
    Create,
    Write,
    Read,        // These three change no file.
    ReadTorn,    // Stops at the first damage in the log.
    ReadBeside,  // While another process writes.
  };

  // Writes that take effect together.
  class Batch {
   public:
    explicit Batch(Database& database);
    ~Batch();

    void put(Table table, std::string_view key, std::string_view value);
    void put(Table table, std::string_view key, const std::array<std::string_view, 3>& pieces);
    void erase(Table table, std::string_view key);
    std::size_t count() const;
    std::size_t bytes() const;

    // Both leave the batch empty.
    Result<> write_synced();
    Result<> write_unlogged();  // A crash loses it, unless its table has been flushed since.

   private:
    Database& database_;
    std::unique_ptr<rocksdb::WriteBatch> batch_;
  };

  static Result<std::unique_ptr<Database>> open(const Directory& directory, Access access,
                                                const DatabaseOptions& how = {});
  ~Database();

  std::span<const Table> tables() const;  // Those that its format has.
  bool has_live_table() const;
  bool may_change() const;  // This process writes it, or another does.

  Result<Cursors> cursors();
  Cursor cursor(Table table);  // It may miss trimmed entries of the journal.
  Result<bool> get(Table table, std::string_view key, std::string& value);  // False if missing.
  // False only if there is no such row. It asks the table's filters, and reads nothing.
  bool may_have(Table table, std::string_view key);
  // Opens each of the table's files, so that may_have() has their filters.
  Result<> open_files(Table table);

  Result<> flush(Table table);
  Result<> start_flush(Table table);

  // The last key of the journal's files, or an empty one. What follows is only in the log.
  std::string last_flushed_entry() const;
  // Deletes the journal's files that hold nothing after `key`. It writes no tombstone, which would
  // make RocksDB rewrite the journal; readers must ignore what is left up to `key`.
  Result<> drop_entries_through(std::string_view key);
  // Each close leaves a small file of the journal, and a reader must hold every file open.
  Result<> merge_small_entry_files();
  // Deletes every entry up to `key`, and rewrites every table to its least size.
  Result<> compact(std::string_view key);

  std::uint64_t file_bytes(Table table) const;
  std::uint64_t row_count(Table table) const;  // In its files, with those that are replaced.
  Result<> verify_checksums();

  struct Impl;
  explicit Database(std::unique_ptr<Impl> impl);

 private:
  std::unique_ptr<Impl> impl_;
};

// How far a table has been folded. `current` and `live` may have some rows that are ahead of it.
void write_position(Database::Batch& batch, Table table, const JournalPosition& position);
Result<JournalPosition> read_position(Cursor& table);

}  // namespace sluice::storage
