#pragma once

#include <deque>
#include <memory>

#include "storage/db/disk.h"

namespace sluice::test {

// RocksDB's flushes and compactions, without threads, whose timing no seed could repeat. A job runs
// when it is told to, or when RocksDB would block until it has run. There may be one of these on a
// thread, and it must outlive the stores on its disks.
class BackgroundWork {
 public:
  BackgroundWork();
  BackgroundWork(const BackgroundWork&) = delete;
  BackgroundWork& operator=(const BackgroundWork&) = delete;
  ~BackgroundWork();

  std::shared_ptr<storage::Disk> disk_on(const std::shared_ptr<rocksdb::FileSystem>& files);

  bool empty() const { return jobs_.empty(); }
  void run_one();  // Requires that there is one.

 private:
  class Env;
  struct Job {
    void (*run)(void*);
    void (*cancel)(void*);
    void* argument;
    void* owner;
    int pool;
  };

  std::deque<Job> jobs_;
};

}  // namespace sluice::test
