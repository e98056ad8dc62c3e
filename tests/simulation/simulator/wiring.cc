#include "tests/simulation/simulator/wiring.h"

#include <rocksdb/file_system.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace sluice::test {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

using File = std::unique_ptr<rocksdb::FSWritableFile>;

// Puts a wrapper around each of RocksDB's logs.
class WrappedLogs final : public rocksdb::FileSystemWrapper {
 public:
  WrappedLogs(const Wiring::Files& files, std::function<File(File)> wrap)
      : FileSystemWrapper(files), wrap_(std::move(wrap)) {}
  const char* Name() const override { return "WrappedLogs"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options, File* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (status.ok() && path.ends_with(".log")) *file = wrap_(std::move(*file));
    return status;
  }

 private:
  std::function<File(File)> wrap_;
};

// Says that it has synced, and only notes that it should.
class UnsyncedLog final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  UnsyncedLog(File file, std::vector<UnsyncedLog*>& owing)
      : FSWritableFileOwnerWrapper(std::move(file)), owing_(owing) {}
  ~UnsyncedLog() override { std::erase(owing_, this); }

  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    owing_.push_back(this);
    return IOStatus::OK();
  }
  void really_sync() { target()->Sync({}, nullptr).PermitUncheckedError(); }

 private:
  std::vector<UnsyncedLog*>& owing_;
};

class SkippedSync : public Wiring {
 public:
  Files wrap(const Files& files) override {
    return std::make_shared<WrappedLogs>(
        files, [this](File log) { return std::make_unique<UnsyncedLog>(std::move(log), owing); });
  }

 protected:
  std::vector<UnsyncedLog*> owing;
};

// The log is synced right after the service has told everyone, instead of right before.
class PublishBeforeSync final : public SkippedSync {
 public:
  void finish_job(const Task& done) override {
    done();
    for (UnsyncedLog* log : std::exchange(owing, {})) log->really_sync();
  }
};

class UncomplainingLog final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  using FSWritableFileOwnerWrapper::Append;
  using FSWritableFileOwnerWrapper::FSWritableFileOwnerWrapper;

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    target()->Append(data, options, debug).PermitUncheckedError();
    return IOStatus::OK();
  }
  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    target()->Sync(options, debug).PermitUncheckedError();
    return IOStatus::OK();
  }
};

// The service never hears that a write has failed, so it keeps in memory all that it had assumed.
class KeptAssumption final : public Wiring {
 public:
  Files wrap(const Files& files) override {
    return std::make_shared<WrappedLogs>(
        files, [](File log) { return std::make_unique<UncomplainingLog>(std::move(log)); });
  }
};

// Just one.
class DroppedEvent final : public Wiring {
 public:
  Events deliver(Events events) override {
    const bool drops = events.front().sight != api::Sight::Existing && ++deliveries_ == 50;
    return events.subspan(drops ? 1 : 0);
  }

 private:
  int deliveries_ = 0;
};

}  // namespace

std::unique_ptr<Wiring> wiring_with(std::string_view fault) {
  if (fault.empty()) return std::make_unique<Wiring>();
  if (fault == "skipped-sync") return std::make_unique<SkippedSync>();
  if (fault == "publish-before-sync") return std::make_unique<PublishBeforeSync>();
  if (fault == "kept-assumption") return std::make_unique<KeptAssumption>();
  if (fault == "dropped-event") return std::make_unique<DroppedEvent>();
  return nullptr;
}

}  // namespace sluice::test
