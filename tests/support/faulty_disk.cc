#include "tests/support/faulty_disk.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "engine/model/check.h"

namespace sluice::test {
namespace {

using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;

struct DiskState {
  std::mutex mutex;
  std::optional<std::uint64_t> calls_left;
  FaultyDisk::Fault fault{};
  bool failed = false;
  std::optional<std::uint64_t> free_bytes;
  std::map<std::string, std::uint64_t> synced_sizes;
  std::set<std::string> unlisted;  // Files whose directory has not been synced since.

  // One call that changes the disk. `first_failure` runs instead if it is the first to fail.
  IOStatus change(const std::string& path, const std::function<IOStatus()>& call,
                  const std::function<void()>& first_failure = {}) {
    const std::scoped_lock lock(mutex);
    if (!calls_left || *calls_left > 0) {
      if (calls_left) --*calls_left;
      return call();
    }
    if (!std::exchange(failed, true) && first_failure) first_failure();
    if (fault == FaultyDisk::Fault::InputOutput)
      return IOStatus::IOError(path, "Input/output error");
    IOStatus full = IOStatus::NoSpace(path, "No space left on device");
    full.SetRetryable(true);  // As RocksDB's own file system does.
    return full;
  }

  IOStatus list_files_of(const std::string& directory) {
    std::erase_if(unlisted, [&](const std::string& file) {
      return file.substr(0, file.rfind('/')) == directory;
    });
    return IOStatus::OK();
  }
};

// Syncs are only noted, since lose_power() decides what survives. That also makes tests quick.
class FaultyFile : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  FaultyFile(std::unique_ptr<FSWritableFile> file, DiskState& state, std::string path)
      : FSWritableFileOwnerWrapper(std::move(file)), state_(state), path_(std::move(path)) {}

  IOStatus Append(const Slice& data, const IOOptions& options, IODebugContext* debug) override {
    const auto append = [&](std::size_t size) {
      size_ += size;
      return target()->Append({data.data(), size}, options, debug);
    };
    return state_.change(
        path_, [&] { return append(data.size()); },
        [&] { append(data.size() / 2).PermitUncheckedError(); });
  }
  IOStatus Append(const Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*info*/, IODebugContext* debug) override {
    return Append(data, options, debug);
  }
  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return state_.change(path_, [&] {
      state_.synced_sizes[path_] = size_;
      return IOStatus::OK();
    });
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return Sync(options, debug);
  }

 private:
  DiskState& state_;
  std::string path_;
  std::uint64_t size_ = 0;
};

// Holds writes back until they are synced.
class FaultyOverwrite : public rocksdb::FSRandomRWFileOwnerWrapper {
 public:
  FaultyOverwrite(std::unique_ptr<FSRandomRWFile> file, DiskState& state, std::string path)
      : FSRandomRWFileOwnerWrapper(std::move(file)), state_(state), path_(std::move(path)) {}

  IOStatus Write(std::uint64_t offset, const Slice& data, const IOOptions& /*options*/,
                 IODebugContext* /*debug*/) override {
    writes_.emplace_back(offset, data.ToString());
    return IOStatus::OK();
  }
  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const auto write = [&](std::size_t divisor) {
      for (const auto& [offset, data] : std::exchange(writes_, {})) {
        const Slice part(data.data(), data.size() / divisor);
        SLUICE_CHECK(FSRandomRWFileOwnerWrapper::Write(offset, part, options, debug).ok());
      }
      state_.synced_sizes.erase(path_);
      return IOStatus::OK();
    };
    return state_.change(
        path_, [&] { return write(1); }, [&] { write(2).PermitUncheckedError(); });
  }

 private:
  DiskState& state_;
  std::string path_;
  std::vector<std::pair<std::uint64_t, std::string>> writes_;
};

class FaultyDirectory : public rocksdb::FSDirectory {
 public:
  FaultyDirectory(DiskState& state, std::string path) : state_(state), path_(std::move(path)) {}

  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return state_.change(path_, [&] { return state_.list_files_of(path_); });
  }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return IOStatus::OK();
  }

 private:
  DiskState& state_;
  std::string path_;
};

// RocksDB sleeps for a second after each failure in the background.
class SleeplessEnv : public rocksdb::EnvWrapper {
 public:
  explicit SleeplessEnv(const std::shared_ptr<rocksdb::FileSystem>& files)
      : EnvWrapper(rocksdb::NewCompositeEnv(files)) {
    file_system_ = files;
  }
  void SleepForMicroseconds(int /*microseconds*/) override {}
};

}  // namespace

class FaultyDisk::Files : public rocksdb::FileSystemWrapper {
 public:
  Files() : FileSystemWrapper(FileSystem::Default()) {}
  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& path, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    return state.change(path, [&] {
      IOStatus status = target()->NewWritableFile(path, options, file, debug);
      if (!status.ok()) return status;
      *file = std::make_unique<FaultyFile>(std::move(*file), state, path);
      state.synced_sizes[path] = 0;
      state.unlisted.insert(path);
      return status;
    });
  }
  IOStatus NewRandomRWFile(const std::string& path, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewRandomRWFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<FaultyOverwrite>(std::move(*file), state, path);
    return status;
  }
  IOStatus NewDirectory(const std::string& path, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* /*debug*/) override {
    *directory = std::make_unique<FaultyDirectory>(state, path);
    return IOStatus::OK();
  }
  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    return state.change(from, [&] {
      // A rename is taken to be durable at once, with the creations before it.
      state.list_files_of(from.substr(0, from.rfind('/'))).PermitUncheckedError();
      state.synced_sizes.erase(to);
      if (const auto moved = state.synced_sizes.extract(from)) {
        state.synced_sizes[to] = moved.mapped();
      }
      return target()->RenameFile(from, to, options, debug);
    });
  }
  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      IODebugContext* debug) override {
    return state.change(path, [&] { return target()->DeleteFile(path, options, debug); });
  }
  IOStatus GetFreeSpace(const std::string& path, const IOOptions& options, std::uint64_t* bytes,
                        IODebugContext* debug) override {
    const std::scoped_lock lock(state.mutex);
    if (!state.free_bytes) return target()->GetFreeSpace(path, options, bytes, debug);
    *bytes = *state.free_bytes;
    return IOStatus::OK();
  }

  DiskState state;
};

FaultyDisk::FaultyDisk()
    : files_(std::make_shared<Files>()),
      disk_(std::make_shared<storage::Disk>(std::make_shared<SleeplessEnv>(files_))) {}

void FaultyDisk::fail_after(std::uint64_t calls, Fault fault) {
  const std::scoped_lock lock(files_->state.mutex);
  files_->state.calls_left = calls;
  files_->state.fault = fault;
  files_->state.failed = false;
}

bool FaultyDisk::has_failed() const {
  const std::scoped_lock lock(files_->state.mutex);
  return files_->state.failed;
}

void FaultyDisk::mend() {
  const std::scoped_lock lock(files_->state.mutex);
  files_->state.calls_left.reset();
}

void FaultyDisk::report_free_bytes(std::optional<std::uint64_t> bytes) {
  const std::scoped_lock lock(files_->state.mutex);
  files_->state.free_bytes = bytes;
}

void FaultyDisk::lose_power(std::uint64_t bytes_kept) {
  DiskState& state = files_->state;
  const std::scoped_lock lock(state.mutex);
  for (const std::string& path : std::exchange(state.unlisted, {})) ::unlink(path.c_str());
  for (const auto& [path, synced] : std::exchange(state.synced_sizes, {})) {
    struct stat info {};
    const auto kept = static_cast<off_t>(synced + bytes_kept);
    if (::stat(path.c_str(), &info) != 0 || info.st_size <= kept) continue;
    SLUICE_CHECK(::truncate(path.c_str(), kept) == 0);
  }
  state.calls_left.reset();
}

}  // namespace sluice::test
