#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/offline/progress.h"
#include "storage/offline/table_check.h"
#include "storage/store.h"
#include "storage/store_builder.h"

// Copies a store with its history and its id. Backups and checkpoints are both made this way.
namespace sluice::storage {

// Receives a store piece by piece. The calls come in this order.
class StoreSink {
 public:
  virtual ~StoreSink() = default;

  // The state at the floor.
  virtual Result<> add_object(const Object& object) = 0;
  virtual Result<> add_usage(const UsageKey& key, const UsageRow& row) = 0;
  virtual Result<> end_floor(const JournalPosition& floor) = 0;

  // The journal from there on.
  virtual Result<> add_entry(std::string_view entry) = 0;
  virtual Result<> end_journal(const JournalPosition& head) = 0;
};

// If the sink has the store up to a position already, pass that as `after`. It then gets only the
// later part of the journal.
Result<> copy_store(Snapshot& source, StoreSink& sink, const Progress& progress = {},
                    const std::optional<JournalPosition>& after = {});

// The sink that writes the copy to a directory.
class DirectorySink : public StoreSink {
 public:
  DirectorySink(Directory directory, const Identity& identity,
                std::size_t write_buffer_bytes = write_buffer_bytes_max)
      : directory_(std::move(directory)),
        identity_(identity),
        write_buffer_bytes_(write_buffer_bytes) {}

  // Call one of these first: to make a new copy, or to add entries to an earlier one.
  Result<> create();
  Result<> resume();

  Result<> add_object(const Object& object) override;
  Result<> add_usage(const UsageKey& key, const UsageRow& row) override;
  Result<> end_floor(const JournalPosition& floor) override;
  Result<> add_entry(std::string_view entry) override;
  Result<> end_journal(const JournalPosition& head) override;  // Closes the copy.

  bool takes_state() const { return builder_ != nullptr; }  // From create() until end_floor().
  // How far the copy has got. The digests at its floor are computed from what it was given.
  const JournalPosition& head() const { return head_; }
  std::uint64_t bytes_written() const { return bytes_written_; }

 private:
  Result<> write_entries();

  Directory directory_;
  Identity identity_;
  std::size_t write_buffer_bytes_;
  std::unique_ptr<StoreBuilder> builder_;  // Until the floor,
  std::unique_ptr<Store> store_;           // and from there to the head.
  std::vector<std::string> entries_;       // Not written yet.
  std::size_t entry_bytes_ = 0;
  JournalPosition head_;
  std::uint64_t bytes_written_ = 0;
};

// Reads a finished copy back with check_tables(), and returns the first finding, if any.
Result<std::optional<std::string>> find_fault_in_copy(const Directory& copy,
                                                      const Progress& progress,
                                                      std::size_t memory_bytes = check_bytes_max);

}  // namespace sluice::storage
