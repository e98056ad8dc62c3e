#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "storage/db/directory.h"

namespace sluice::storage {

// A ballast file: it only takes space, which is given up when the disk is full, so that the store
// can still recover and trim. Any thread may use it.
class ReserveFile {
 public:
  // Deletes the file if less than its size is free besides, and creates it otherwise.
  ReserveFile(Directory directory, std::uint64_t bytes_max);

  std::uint64_t bytes() const { return bytes_; }
  bool held() const { return held_; }
  // Creates the file, unless that would leave less than its size free. Returns held().
  bool take();

 private:
  bool is_free(std::uint64_t bytes) const;
  bool allocate() const;

  Directory directory_;
  std::string file_;
  std::uint64_t bytes_;
  std::mutex mutex_;
  std::atomic<bool> held_ = false;
};

}  // namespace sluice::storage
