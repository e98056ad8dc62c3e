#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>

#include "storage/db/disk.h"

namespace sluice::test {

class SeededRandom;

// Real files behind a file system that fails on demand and knows what has been synced. Give disk()
// to StoreOptions. Any thread may use it.
class FaultyDisk {
 public:
  // The first two meet the calls that change the disk, and the last those that read a file.
  enum class Fault : std::uint8_t { InputOutput, NoSpace, Reading };

  struct Call {
    std::string_view what;
    std::string_view path;
    std::size_t bytes = 0;
    bool fails = false;
  };

  FaultyDisk();

  std::shared_ptr<storage::Disk> disk() const { return disk_; }
  std::shared_ptr<rocksdb::FileSystem> files() const;

  // Lets that many more calls pass, and fails those that follow. A write that fails first leaves
  // half of its bytes.
  void fail_after(std::uint64_t calls, Fault fault = Fault::InputOutput,
                  std::uint64_t failures = std::numeric_limits<std::uint64_t>::max());
  // The same, but until one has failed only calls on RocksDB's log count. Its background work
  // makes the others at any time.
  void fail_log_after(std::uint64_t calls);
  bool has_failed() const;  // Since fail_after().
  void mend();

  // What the disk reports as free; the true figure if empty.
  void report_free_bytes(std::optional<std::uint64_t> bytes);

  // Both lose what UnsyncedChanges::lose says, and then mend the disk. They require that no store
  // is open on it.
  void lose_power(std::uint64_t bytes_kept = 0);
  void lose_power(SeededRandom& rng);

  void observe(std::function<void(const Call&)> observer);
  // The calls made meanwhile are neither observed nor counted. In the first, none fails; in the
  // second, none changes the disk.
  void unobserved(const std::function<void()>& work);
  void frozen(const std::function<void()>& work);

 private:
  class Files;
  std::shared_ptr<Files> files_;
  std::shared_ptr<storage::Disk> disk_;
};

}  // namespace sluice::test
