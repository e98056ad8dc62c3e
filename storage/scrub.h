#pragma once

#include <atomic>
#include <string>

#include "storage/db/database.h"

namespace sluice::storage {

// Reads every table once, a step at a time, so that RocksDB checks its checksums.
class Scrub {
 public:
  explicit Scrub(Database& database) : database_(database), left_(database.tables().size()) {}

  bool is_done() const { return left_ == 0; }  // From any thread.

  Result<> step() {
    constexpr std::size_t step_bytes = 2 * limits::mib;
    Cursor rows = database_.cursor(database_.tables()[left_ - 1]);
    SLUICE_TRY(rows.seek(next_));
    for (std::size_t bytes = 0; rows.valid() && bytes < step_bytes;) {
      bytes += rows.key().size() + rows.value().size();
      SLUICE_TRY(rows.next());
    }
    next_ = rows.valid() ? rows.key() : "";
    if (next_.empty()) --left_;
    return {};
  }

 private:
  Database& database_;
  std::atomic<std::size_t> left_;  // Of the tables, which are read from the last to the first.
  std::string next_;
};

}  // namespace sluice::storage
