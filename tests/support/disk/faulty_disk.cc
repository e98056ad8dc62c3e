#include "tests/support/disk/faulty_disk.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <mutex>
#include <vector>

#include "engine/model/check.h"
#include "tests/support/disk/unsynced_changes.h"

namespace sluice::test {
namespace {

using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;

struct DiskState {
  using Fault = FaultyDisk::Fault;
  using Act = std::function<IOStatus()>;
  enum class Mode : std::uint8_t { Ordinary, Unobserved, Frozen };

  std::mutex mutex;
  Mode mode = Mode::Ordinary;
  Fault fault{};
  std::uint64_t calls_left = 0;
  bool awaits_log = false;
  std::uint64_t failures_left = 0;
  bool failed = false;
  std::optional<std::uint64_t> free_bytes;
  std::function<void(const FaultyDisk::Call&)> observer;
  UnsyncedChanges unsynced;

  // One call that changes the disk. `first_failure` runs instead if it is the first to fail.
  IOStatus change(const FaultyDisk::Call& call, const Act& act,
                  const std::function<void()>& first_failure = {}) {
    const std::scoped_lock lock(mutex);
    if (mode == Mode::Frozen) return refusal(call);
    const bool had_failed = failed;
    if (!fails(call, fault != Fault::Reading)) return act();
    if (!had_failed && first_failure) first_failure();
    return refusal(call);
  }

  IOStatus change_name(std::string_view what, const std::string& path, const Act& act,
                       const std::string& moved_from = {}) {
    return change({what, path}, [&] {
      UnsyncedChanges::Naming naming = unsynced.before_naming(path, moved_from);
      IOStatus status = act();
      if (status.ok()) unsynced.named(std::move(naming));
      return status;
    });
  }

  void arm(std::uint64_t calls, Fault kind, std::uint64_t failures, bool on_log) {
    const std::scoped_lock lock(mutex);
    calls_left = calls;
    fault = kind;
    failures_left = failures;
    awaits_log = on_log;
    failed = false;
  }

  IOStatus allow_read(const std::string& path) {
    const std::scoped_lock lock(mutex);
    const FaultyDisk::Call call{"read", path};
    return fails(call, fault == Fault::Reading) ? refusal(call) : IOStatus::OK();
  }

  bool fails(FaultyDisk::Call call, bool meets_the_fault) {
    if (mode != Mode::Ordinary) return false;
    const bool counts = !awaits_log || failed || call.path.ends_with(".log");
    if (meets_the_fault && counts && failures_left > 0) {
      call.fails = calls_left == 0;
      --(call.fails ? failures_left : calls_left);
      failed = failed || call.fails;
    }
    if (observer) observer(call);
    return call.fails;
  }

  IOStatus refusal(const FaultyDisk::Call& call) const {
    if (fault != Fault::NoSpace) return IOStatus::IOError(call.path, "Input/output error");
    IOStatus full = IOStatus::NoSpace(call.path, "No space left on device");
    full.SetRetryable(true);  // As RocksDB's own file system does.
    return full;
  }

  void in_mode(Mode wanted, const std::function<void()>& work) {
    const auto set = [](DiskState* state, Mode to) {
      const std::scoped_lock lock(state->mutex);
      state->mode = to;
    };
    const auto reset = [&](DiskState* state) { set(state, Mode::Ordinary); };
    set(this, wanted);
    const std::unique_ptr<DiskState, decltype(reset)> guard(this, reset);
    work();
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
        {"append", path_, data.size()}, [&] { return append(data.size()); },
        [&] { append(data.size() / 2).PermitUncheckedError(); });
  }
  IOStatus Append(const Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*info*/, IODebugContext* debug) override {
    return Append(data, options, debug);
  }
  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return state_.change({"sync", path_}, [&] {
      state_.unsynced.synced_up_to(path_, size_);
      return IOStatus::OK();
    });
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return Sync(options, debug);
  }
  // Allocating ahead would only cost time.
  void PrepareWrite(std::size_t /*offset*/, std::size_t /*size*/, const IOOptions& /*options*/,
                    IODebugContext* /*debug*/) override {}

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
      state_.unsynced.synced_whole(path_);
      return IOStatus::OK();
    };
    return state_.change(
        {"overwrite", path_}, [&] { return write(1); }, [&] { write(2).PermitUncheckedError(); });
  }

 private:
  DiskState& state_;
  std::string path_;
  std::vector<std::pair<std::uint64_t, std::string>> writes_;
};

class FaultySequence : public rocksdb::FSSequentialFileOwnerWrapper {
 public:
  FaultySequence(std::unique_ptr<FSSequentialFile> file, DiskState& state, std::string path)
      : FSSequentialFileOwnerWrapper(std::move(file)), state_(state), path_(std::move(path)) {}

  IOStatus Read(std::size_t size, const IOOptions& options, Slice* result, char* scratch,
                IODebugContext* debug) override {
    const IOStatus allowed = state_.allow_read(path_);
    return allowed.ok() ? target()->Read(size, options, result, scratch, debug) : allowed;
  }

 private:
  DiskState& state_;
  std::string path_;
};

class FaultyTable : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  FaultyTable(std::unique_ptr<FSRandomAccessFile> file, DiskState& state, std::string path)
      : FSRandomAccessFileOwnerWrapper(std::move(file)), state_(state), path_(std::move(path)) {}

  IOStatus Read(std::uint64_t offset, std::size_t size, const IOOptions& options, Slice* result,
                char* scratch, IODebugContext* debug) const override {
    const IOStatus allowed = state_.allow_read(path_);
    return allowed.ok() ? target()->Read(offset, size, options, result, scratch, debug) : allowed;
  }

 private:
  DiskState& state_;
  std::string path_;
};

class FaultyDirectory : public rocksdb::FSDirectory {
 public:
  FaultyDirectory(DiskState& state, std::string path) : state_(state), path_(std::move(path)) {}

  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return state_.change({"sync", path_}, [&] {
      state_.unsynced.synced_directory(path_);
      return IOStatus::OK();
    });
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
    IOStatus status = state.change_name(
        "create", path, [&] { return target()->NewWritableFile(path, options, file, debug); });
    if (!status.ok()) return status;
    *file = std::make_unique<FaultyFile>(std::move(*file), state, path);
    const std::scoped_lock lock(state.mutex);
    state.unsynced.synced_up_to(path, 0);
    return status;
  }
  IOStatus NewSequentialFile(const std::string& path, const FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    IOStatus status = target()->NewSequentialFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<FaultySequence>(std::move(*file), state, path);
    return status;
  }
  IOStatus NewRandomAccessFile(const std::string& path, const FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* debug) override {
    IOStatus status = target()->NewRandomAccessFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<FaultyTable>(std::move(*file), state, path);
    return status;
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
    return state.change_name(
        "rename to", to, [&] { return target()->RenameFile(from, to, options, debug); }, from);
  }
  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      IODebugContext* debug) override {
    return state.change_name("delete", path,
                             [&] { return target()->DeleteFile(path, options, debug); });
  }
  IOStatus CreateDirIfMissing(const std::string& path, const IOOptions& options,
                              IODebugContext* debug) override {
    const auto create = [&] { return target()->CreateDirIfMissing(path, options, debug); };
    return FileExists(path, options, debug).ok() ? create()
                                                 : state.change_name("create", path, create);
  }
  IOStatus DeleteDir(const std::string& path, const IOOptions& options,
                     IODebugContext* debug) override {
    return state.change({"delete", path}, [&] {
      state.unsynced.directory_removed(path);
      return target()->DeleteDir(path, options, debug);
    });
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

std::shared_ptr<rocksdb::FileSystem> FaultyDisk::files() const { return files_; }

void FaultyDisk::fail_after(std::uint64_t calls, Fault fault, std::uint64_t failures) {
  files_->state.arm(calls, fault, failures, /*on_log=*/false);
}

void FaultyDisk::fail_log_after(std::uint64_t calls) {
  files_->state.arm(calls, Fault::InputOutput, std::numeric_limits<std::uint64_t>::max(),
                    /*on_log=*/true);
}

bool FaultyDisk::has_failed() const {
  const std::scoped_lock lock(files_->state.mutex);
  return files_->state.failed;
}

void FaultyDisk::mend() {
  const std::scoped_lock lock(files_->state.mutex);
  files_->state.failures_left = 0;
}

void FaultyDisk::report_free_bytes(std::optional<std::uint64_t> bytes) {
  const std::scoped_lock lock(files_->state.mutex);
  files_->state.free_bytes = bytes;
}

void FaultyDisk::lose_power(std::uint64_t bytes_kept) {
  mend();
  const std::scoped_lock lock(files_->state.mutex);
  files_->state.unsynced.lose(bytes_kept);
}

void FaultyDisk::lose_power(SeededRandom& rng) {
  mend();
  const std::scoped_lock lock(files_->state.mutex);
  files_->state.unsynced.lose(rng);
}

void FaultyDisk::observe(std::function<void(const Call&)> observer) {
  const std::scoped_lock lock(files_->state.mutex);
  files_->state.observer = std::move(observer);
}

void FaultyDisk::unobserved(const std::function<void()>& work) {
  files_->state.in_mode(DiskState::Mode::Unobserved, work);
}

void FaultyDisk::frozen(const std::function<void()>& work) {
  files_->state.in_mode(DiskState::Mode::Frozen, work);
}

}  // namespace sluice::test
