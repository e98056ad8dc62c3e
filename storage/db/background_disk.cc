#include "storage/db/background_disk.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <rocksdb/threadpool.h>

#include <utility>

namespace sluice::storage {
namespace {

class InterruptibleFiles : public rocksdb::FileSystemWrapper {
 public:
  InterruptibleFiles(const Disk& disk, std::function<bool()> go_on)
      : FileSystemWrapper(disk.env()->GetFileSystem()), go_on_(std::move(go_on)) {}
  const char* Name() const override { return "InterruptibleFiles"; }

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    return go_on_() ? target()->NewWritableFile(path, options, file, debug) : interrupted();
  }

  rocksdb::IOStatus NewRandomAccessFile(const std::string& path,
                                        const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                        rocksdb::IODebugContext* debug) override {
    return go_on_() ? target()->NewRandomAccessFile(path, options, file, debug) : interrupted();
  }

 private:
  static rocksdb::IOStatus interrupted() { return rocksdb::IOStatus::IOError("interrupted"); }

  std::function<bool()> go_on_;
};

class BackgroundEnv : public rocksdb::EnvWrapper {
 public:
  BackgroundEnv(std::shared_ptr<Disk> disk, std::function<bool()> go_on)
      : EnvWrapper(disk->env()), disk_(std::move(disk)) {
    file_system_ = std::make_shared<InterruptibleFiles>(*disk_, std::move(go_on));
  }
  ~BackgroundEnv() override { thread_->WaitForJobsAndJoinAllThreads(); }

  void Schedule(void (*job)(void*), void* argument, Priority pool, void* tag,
                void (*on_taken_back)(void*)) override {
    // A disk that has no threads, as a simulated one, decides by itself when jobs run.
    if (target()->GetBackgroundThreads(Priority::LOW) == 0) {
      return target()->Schedule(job, argument, pool, tag, on_taken_back);
    }
    // It is never taken back. One whose database is closing ends at once.
    thread_->SubmitJob([job, argument] { job(argument); });
  }

 private:
  std::shared_ptr<Disk> disk_;
  std::unique_ptr<rocksdb::ThreadPool> thread_{rocksdb::NewThreadPool(1)};
};

}  // namespace

std::shared_ptr<Disk> background_disk(std::shared_ptr<Disk> disk, std::function<bool()> go_on) {
  return std::make_shared<Disk>(std::make_shared<BackgroundEnv>(std::move(disk), std::move(go_on)));
}

}  // namespace sluice::storage
