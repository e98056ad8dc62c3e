#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/seeded_random.h"

namespace sluice::test {

// What a loss of power could take back from real files: the bytes appended since a file's last
// sync, and the names made, moved or removed since their directory's. No sync helps any other file.
class UnsyncedChanges {
 public:
  struct Naming {
    std::string path;
    std::string moved_from;
    std::optional<std::string> old_bytes;  // Of a file that had the name.
    std::uint64_t old_synced_size = 0;
  };

  // Call this before a name changes, and named() if it has.
  Naming before_naming(const std::string& path, const std::string& moved_from = {}) const;
  void named(Naming naming);
  void directory_removed(const std::string& path);  // This is taken to be durable at once.

  void synced_up_to(const std::string& file, std::uint64_t size) { synced_sizes_[file] = size; }
  void synced_whole(const std::string& file) { synced_sizes_.erase(file); }
  void synced_directory(const std::string& directory);

  // Takes back every name, and all but `bytes_kept` of each file's unsynced bytes.
  void lose(std::uint64_t bytes_kept);
  // Each directory keeps its first few changes, and each file its first few bytes. Those of a log,
  // whose space is allocated ahead, may have sectors of zeros among them.
  void lose(SeededRandom& rng);

 private:
  void take_back_names(const std::function<bool(const std::string& directory)>& is_lost);
  void move_below(const std::string& from, const std::string& to);

  std::vector<Naming> namings_;
  std::map<std::string, std::uint64_t> synced_sizes_;  // A file that is missing here is all synced.
};

}  // namespace sluice::test
