#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "storage/commit.h"

// A journal entry is one commit as bytes: a header, and then its transactions, its records and its
// usage rows, each compressed by itself. docs/storage.md has the layout.
namespace sluice::storage {

struct EntryHeader {
  Revision first{};
  JournalPosition end;
  std::uint32_t transaction_bytes = 0;
  std::uint32_t packed_transaction_bytes = 0;
  std::uint32_t record_bytes = 0;
  std::uint32_t packed_record_bytes = 0;
  std::uint32_t usage_bytes = 0;
  std::uint32_t packed_usage_bytes = 0;

  // Damaged unless this is the very next commit, by revision and by number.
  Result<> require_after(const JournalPosition& position) const;
};

// The result of one operation, kept for a client that retries.
struct JournalResult {
  Effect effect = Effect::Unchanged;
  Revision revision{};  // Of the object as the operation left it.
  Key key;              // Only if it was unchanged; otherwise the change's record has it.
};

// A transaction without its changes, which are the records from `first` to `last`.
struct JournalTransaction {
  Timestamp time;
  Origin origin;
  Revision first{};
  Revision last{};
  std::vector<JournalResult> results;
};

void append_transaction(std::string& out, std::size_t change_count, Timestamp time,
                        const Origin& origin, std::span<const OperationResult> results);

// Fills in the sizes, and adds them to those of `header.end`.
std::string pack_entry(EntryHeader header, std::string_view transactions, std::string_view records,
                       const UsageRows& usage);

// These accept any bytes and report Damaged. Each unpacks only what it returns.
Result<EntryHeader> unpack_header(std::string_view entry);
Result<std::vector<JournalTransaction>> unpack_transactions(std::string_view entry);
Result<> unpack_usage(std::string_view entry, UsageRows& sum);  // Adds to it.

// An entry's records, decompressed but not decoded. There is one for each revision.
class EntryRecords {
 public:
  static Result<EntryRecords> unpack(std::string_view entry);

  const EntryHeader& header() const { return header_; }
  std::size_t size() const { return offsets_.size() - 1; }
  std::string_view operator[](std::size_t index) const {
    return {bytes_.data() + offsets_[index], offsets_[index + 1] - offsets_[index]};
  }

 private:
  EntryHeader header_;
  std::string bytes_;
  std::vector<std::uint32_t> offsets_{0};
};

}  // namespace sluice::storage
