#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "engine/model/error.h"
#include "storage/db/disk.h"

namespace sluice::storage {

inline constexpr std::uint32_t format_version = 2;

inline constexpr std::string_view reserve_file_name = "reserve";
// A directory with a name like this in it is a backup.
inline constexpr std::string_view generation_prefix = "generation-";

// The contents of the file `identity`.
struct Identity {
  Uid id;
  bool backup = false;  // It shares its source's id, so it must never be served.
  Uid node;             // Set if it is one node's copy of a group's store.
  std::uint32_t format = format_version;
};

// Held by the one process that may write a directory, until it is destroyed or the process ends.
class DirectoryLock {
 public:
  explicit DirectoryLock(int descriptor) : descriptor_(descriptor) {}
  DirectoryLock(DirectoryLock&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)) {}
  DirectoryLock& operator=(DirectoryLock&&) = delete;
  ~DirectoryLock();

 private:
  int descriptor_;
};

// The files of a data directory that are not RocksDB's; docs/storage.md describes them.
class Directory {
 public:
  enum class Contents : std::uint8_t {
    Nothing,     // It is missing or empty, or a server was stopped while creating an empty store.
    Unfinished,  // A command was stopped while filling it.
    Store,       // Perhaps a damaged one.
    Backup,      // Generations, each a store.
    Foreign,
  };

  // A null disk means the real one.
  explicit Directory(std::string path, std::shared_ptr<Disk> disk = {});

  const std::string& path() const { return path_; }
  std::string file(std::string_view name) const { return path_ + "/" + std::string(name); }
  std::string database() const;
  Disk& disk() const { return *disk_; }
  const std::shared_ptr<Disk>& shared_disk() const { return disk_; }

  Result<Contents> contents() const;
  // Fails, with what to do instead, unless this is a store of a format that we know.
  Result<Identity> identity() const;

  Directory below(std::string_view name) const { return Directory(file(name), disk_); }
  Directory scratch() const;  // For temporary files, while this one is being filled.
  // Refuses a target in or below this directory.
  Result<> require_outside(const Directory& target) const;

  Result<DirectoryLock> lock() const;  // Makes the directory if it is missing.
  bool in_use() const;                 // Takes no lock, so it never gets in a server's way.
  Result<> require_not_in_use() const;

  // Wipes what an earlier try left. Until finish(), the directory counts as Unfinished, or as
  // Nothing if it is to be an empty store. Requires the lock.
  Result<> begin(bool empty_store) const;
  Result<> finish(const Identity& identity, Revision head) const;

  Result<> set_identity(const Identity& identity) const;  // Of a store. Requires the lock.

  // A store is replaced by building another in replacement(), which is wiped first, and then
  // calling replace(). If that is cut short, resume_replacing() completes it. All require the lock.
  Result<Directory> replacement() const;
  Result<> replace() const;
  Result<> resume_replacing() const;
  bool is_being_replaced() const;

  // The high-water mark is a revision that is known to be durable. It is kept outside RocksDB, so
  // that a log that has lost its end is noticed.
  Result<Revision> read_high_water_mark() const;
  Result<> write_high_water_mark(Revision head) const;

  // Adds to a Damaged or Io error which store it is about, and what the operator can do.
  Error with_advice(Error error) const;

 private:
  std::string path_;
  std::shared_ptr<Disk> disk_;
};

}  // namespace sluice::storage
