#include "tests/simulation/simulator/wiring.h"

#include <rocksdb/file_system.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

namespace sluice::test {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class UnsyncedLog;
using OwedSyncs = std::vector<UnsyncedLog*>;

// Says that it has synced, and only notes that it should.
class UnsyncedLog final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  UnsyncedLog(std::unique_ptr<FSWritableFile> file, OwedSyncs& owed)
      : FSWritableFileOwnerWrapper(std::move(file)), owed_(owed) {}
  ~UnsyncedLog() override { std::erase(owed_, this); }

  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    owed_.push_back(this);
    return IOStatus::OK();
  }
  void really_sync() { target()->Sync({}, nullptr).PermitUncheckedError(); }

 private:
  OwedSyncs& owed_;
};

class UnsyncedLogs final : public rocksdb::FileSystemWrapper {
 public:
  UnsyncedLogs(const Wiring::Files& files, OwedSyncs& owed)
      : FileSystemWrapper(files), owed_(owed) {}
  const char* Name() const override { return "UnsyncedLogs"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (status.ok() && path.ends_with(".log")) {
      *file = std::make_unique<UnsyncedLog>(std::move(*file), owed_);
    }
    return status;
  }

 private:
  OwedSyncs& owed_;
};

class SkippedSync : public Wiring {
 public:
  Files wrap(const Files& files) override { return std::make_shared<UnsyncedLogs>(files, owed); }

 protected:
  OwedSyncs owed;
};

// The log is synced right after the service has told everyone, instead of right before.
class PublishBeforeSync final : public SkippedSync {
 public:
  void finish_job(const Task& done) override {
    done();
    for (UnsyncedLog* log : std::exchange(owed, {})) log->really_sync();
  }
};

// What a failed write would have made stays in memory, and reads are served from it.
class KeptAssumption final : public Wiring {
 public:
  void submit(service::Session& session, const Transaction& transaction, std::uint64_t sequence,
              const service::Reply<service::Receipt>& reply) override {
    const auto assumed = std::make_shared<ObjectPtr>();
    session.submit(transaction, sequence, [=, this](const Result<service::Receipt>& result) {
      if (!result && result.error().code == Code::OutcomeUnknown && *assumed) {
        kept_[(*assumed)->key()] = *assumed;
      }
      reply(result);
    });
    *assumed = session.peek(transaction.operations.front().key).value_or(nullptr);
  }

  void get(service::Session& session, const service::GetRequest& request,
           const service::Reply<ObjectPtr>& reply) override {
    session.get(request, [=, this](const Result<ObjectPtr>& result) {
      const auto kept = kept_.find(request.key);
      const bool is_newer = result && kept != kept_.end() && request.as_of == api::AsOf{} &&
                            kept->second->revision > (*result)->revision;
      reply(is_newer ? kept->second : result);
    });
  }

 private:
  std::map<Key, ObjectPtr> kept_;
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
