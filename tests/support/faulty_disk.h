#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "storage/disk.h"

namespace sluice::test {

// Real files behind a file system that fails on demand and knows what has been synced. Give disk()
// to StoreOptions. Any thread may use it.
class FaultyDisk {
 public:
  enum class Fault : std::uint8_t { InputOutput, NoSpace };

  FaultyDisk();

  std::shared_ptr<storage::Disk> disk() const { return disk_; }

  // Lets that many more calls that change the disk pass, and fails all that follow. A write that
  // fails first leaves half of its bytes.
  void fail_after(std::uint64_t calls, Fault fault = Fault::InputOutput);
  bool has_failed() const;  // Since fail_after().
  void mend();

  // What the disk reports as free; the true figure if empty.
  void report_free_bytes(std::optional<std::uint64_t> bytes);

  // Forgets files whose directory has not been synced, and all but `bytes_kept` of each file's
  // unsynced bytes; then mends the disk. Requires that no store is open on it.
  void lose_power(std::uint64_t bytes_kept = 0);

 private:
  class Files;
  std::shared_ptr<Files> files_;
  std::shared_ptr<storage::Disk> disk_;
};

}  // namespace sluice::test
