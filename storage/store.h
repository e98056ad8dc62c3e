#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/model/error.h"
#include "engine/model/limits.h"
#include "storage/commit.h"
#include "storage/db/database.h"
#include "storage/snapshot.h"

namespace sluice::storage {

class Disk;

// History is trimmed when it passes either limit.
struct Retention {
  Duration age_max = std::chrono::hours(24);
  std::uint64_t bytes_max = 2048 * limits::mib;
};

struct StoreOptions {
  std::string directory;
  Retention retention;
  // Set aside, so that a full disk can still recover, trim and delete. At most an eighth of the
  // disk is taken.
  std::uint64_t reserve_bytes = 64 * limits::mib;
  // RocksDB's buffers for writes take up to eight times this, and 24 MiB at the least.
  std::size_t write_buffer_bytes = write_buffer_bytes_max;
  // A store of up to this size has every checksum checked as it opens; a larger one by scrub().
  std::uint64_t checked_bytes_max = 256 * limits::mib;
  // Told, from any thread, what an operator should know: a healed log, a disk that is nearly full.
  std::function<void(std::string_view)> warn;
  bool backup = false;  // Also accept a generation of a backup, which must never be served.

  // For tests and simulations.
  std::shared_ptr<Disk> disk;  // The real one if null.
  Uid new_id;                  // Of a store that has to be created. Random if empty.
};

// A data directory, open for writing. It reads no clock and has no thread but RocksDB's: its owner
// schedules the calls. Any of them may come from any thread, beside any other but close(). Those
// that return a Result block on the disk; the others do not.
//
// After a failed write the store refuses every other. Destroy it, and open the directory again.
class Store {
 public:
  // Creates the store if the directory is missing or empty, and recovers it otherwise. Errors are
  // one line that says what to do: Unavailable if another process has it open, Invalid if it is no
  // store or of a newer format, Damaged, or Io. A refused store is left as it was. One of an older
  // format keeps it, and takes no commits; see open_upgraded().
  static Result<std::unique_ptr<Store>> open(const StoreOptions& options);

  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  // Writes nothing. Every snapshot must be gone.
  ~Store();

  Uid id() const;
  JournalPosition head() const;  // Everything up to here is durable.
  JournalPosition floor() const;

  // Writes results of Commit::encode, all or none, with one sync. Damaged, with nothing written, if
  // one is malformed or does not follow the one before. Any other error is OutcomeUnknown.
  Result<> append(std::span<const std::string> entries);

  // The store as it is now. Keep it for one read, since it holds on to memory and files.
  Result<Snapshot> snapshot() const;

  // Brings the table of objects toward the head, by a bounded step. No read depends on it, but
  // reads of objects and the next start have to replay what is not folded. Call it while
  // unfolded_bytes() is above fold_bytes_due, and until it is zero within a second of a commit.
  Result<> fold();
  std::uint64_t unfolded_bytes() const;
  Revision folded() const;
  static constexpr std::uint64_t fold_bytes_due = 4 * limits::mib;

  // Records the head outside RocksDB's log, so that a log that loses its end is noticed. Call it
  // within a second of a commit. It does nothing if the head has not moved.
  Result<> write_high_water_mark();

  // When trim() next has work: Timestamp{} if it has some already, and empty if there is no
  // history. It changes with each append and each trim.
  std::optional<Timestamp> trim_due() const;
  // Raises the floor by a bounded step, if any history is past the retention.
  Result<> trim(Timestamp now);
  // Checks some more of the checksums that open() has left.
  bool is_scrubbed() const;
  Result<> scrub();

  // Rewrites the files without what has been trimmed or replaced. It may take long.
  Result<> compact();

  // False while the disk is so full that the reserve is in use; only writes that help to free
  // space should then be accepted. If so, it first tries to set the reserve aside again.
  bool has_room();

  // Writes the high-water mark, and folds and flushes so that the next start is short. It must be
  // the last call.
  Result<> close();

  // For the code in storage/ that reads single rows.
  Database& database() const;
  template <class T>
  Result<T> with_advice(Result<T> result) const {
    if (!result) return tl::unexpected(directory().with_advice(std::move(result.error())));
    return result;
  }

  struct Impl;
  explicit Store(std::unique_ptr<Impl> impl);

 private:
  const Directory& directory() const;

  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice::storage
