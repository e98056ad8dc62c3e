#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"

namespace rocksdb {
class Env;
class FileSystem;
class Status;
}  // namespace rocksdb

namespace sluice::storage {

// Damaged or Io, with RocksDB's words, which name the file. Requires a failure.
tl::unexpected<Error> failure(const rocksdb::Status& status);
Result<> to_result(const rocksdb::Status& status);

// The file system under a store. Whatever must survive power loss goes through it, RocksDB's files
// and ours alike, so that a test can fail or forget any write. Any thread may use it.
class Disk {
 public:
  static std::shared_ptr<Disk> real();
  explicit Disk(std::shared_ptr<rocksdb::Env> env);

  // Lowers the priority of the process's two threads that flush and compact real stores. On a
  // machine with few cores they would otherwise hold up requests for tens of milliseconds.
  static void put_requests_first();

  rocksdb::Env* env() const { return env_.get(); }

  // Whether `path` is the directory or lies below it, whatever links lead there.
  static bool contains(const std::string& directory, const std::string& path);

  Result<bool> exists(const std::string& path) const;
  Result<std::vector<std::string>> list(const std::string& directory) const;  // Sorted.
  Result<std::string> read(const std::string& file) const;
  std::uint64_t size(const std::string& path) const;  // With all below it; zero if it is missing.
  Result<std::uint64_t> free_bytes(const std::string& directory) const;

  // Each of these is durable when it returns.
  Result<> make_directory(const std::string& path);  // With its parents; private to the owner.
  Result<> write(const std::string& file, std::string_view bytes);
  Result<> overwrite(const std::string& file, std::uint64_t offset, std::string_view bytes);
  Result<> rename(const std::string& from, const std::string& to);
  Result<> link(const std::string& from, const std::string& to);  // Not on every file system.
  Result<> remove(const std::string& path);  // With all below it. It may be missing.

  Result<> sync_parent(const std::string& path);  // Makes that name durable, and those beside it.

 private:
  std::shared_ptr<rocksdb::Env> env_;
  std::shared_ptr<rocksdb::FileSystem> files_;
};

}  // namespace sluice::storage
