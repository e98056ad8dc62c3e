#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "storage/directory.h"

namespace sluice::storage {

// A file that only takes space, and gives it up when the disk is full. Any thread may use it.
class Reserve {
 public:
  // Gives the space up if less than that is free besides; takes it otherwise.
  Reserve(Directory directory, std::uint64_t bytes_max);

  std::uint64_t bytes() const { return bytes_; }
  bool held() const { return held_; }
  // Succeeds if it is held, or if as much again would stay free.
  bool take();

 private:
  bool is_free(std::uint64_t bytes) const;
  bool allocate() const;

  Directory directory_;
  std::string file_;
  std::uint64_t bytes_;
  std::mutex taking_;
  std::atomic<bool> held_ = false;
};

}  // namespace sluice::storage
