#include "tests/simulation/simulator/background_work.h"

#include <dlfcn.h>
#include <pthread.h>
#include <rocksdb/env.h>

#include <limits>
#include <utility>

#include "engine/model/check.h"

namespace sluice::test {
namespace {

thread_local BackgroundWork* work_of_this_thread = nullptr;

// RocksDB's timer is a static object with a real thread, which touches no file. A database's mutex
// is on the heap.
bool guards_a_database(const pthread_mutex_t* mutex) {
  Dl_info library;
  return ::dladdr(mutex, &library) == 0;
}

}  // namespace

class BackgroundWork::Env final : public rocksdb::EnvWrapper {
 public:
  Env(std::deque<Job>& jobs, const std::shared_ptr<rocksdb::FileSystem>& files)
      : EnvWrapper(rocksdb::NewCompositeEnv(files)), jobs_(jobs) {
    file_system_ = files;
  }

  void Schedule(void (*run)(void*), void* argument, Priority pool, void* owner,
                void (*cancel)(void*)) override {
    jobs_.push_back({run, cancel, argument, owner, pool});
  }
  int UnSchedule(void* owner, Priority pool) override {
    int cancelled = 0;
    for (const Job& job : std::exchange(jobs_, {})) {
      if (job.owner != owner || job.pool != pool) {
        jobs_.push_back(job);
        continue;
      }
      if (job.cancel != nullptr) job.cancel(job.argument);
      ++cancelled;
    }
    return cancelled;
  }
  // It has none. RocksDB asks about the high pool to choose where flushes go.
  int GetBackgroundThreads(Priority pool) override { return pool == Priority::HIGH ? 1 : 0; }
  void IncBackgroundThreadsIfNeeded(int /*count*/, Priority /*pool*/) override {}
  void SleepForMicroseconds(int /*microseconds*/) override {}

 private:
  std::deque<Job>& jobs_;
};

BackgroundWork::BackgroundWork() {
  SLUICE_CHECK(std::exchange(work_of_this_thread, this) == nullptr);
}

BackgroundWork::~BackgroundWork() { work_of_this_thread = nullptr; }

std::shared_ptr<storage::Disk> BackgroundWork::disk_on(
    const std::shared_ptr<rocksdb::FileSystem>& files) {
  return std::make_shared<storage::Disk>(std::make_shared<Env>(jobs_, files));
}

void BackgroundWork::run_one() {
  const Job job = jobs_.front();
  jobs_.pop_front();
  job.run(job.argument);
}

}  // namespace sluice::test

// RocksDB has no hook for the moment at which it waits for a job, so this takes the place of the C
// library's function. Running a job and returning is a spurious wake-up, which every caller allows.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  sluice::test::BackgroundWork* const work = sluice::test::work_of_this_thread;
  if (work == nullptr || work->empty() || !sluice::test::guards_a_database(mutex)) {
    const timespec end_of_time{.tv_sec = std::numeric_limits<time_t>::max()};
    return ::pthread_cond_timedwait(condition, mutex, &end_of_time);
  }
  ::pthread_mutex_unlock(mutex);
  work->run_one();
  return ::pthread_mutex_lock(mutex);
}
