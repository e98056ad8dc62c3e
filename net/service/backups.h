#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "net/service/memory/options.h"
#include "net/service/observer.h"
#include "net/service/pipeline.h"
#include "storage/offline/backup_series.h"

namespace sluice::service {

// Makes backups off the loop, one at a time and within a share of the memory. One that is under way
// gives up with Unavailable when the store is to be closed. Each call requires a ready service.
class Backups {
 public:
  Backups(Executor& executor, Pipeline& pipeline, Workers& workers, Observer& observer,
          MemoryOptions memory);

  void back_up(std::string directory, Return<api::BackupReceipt> to);
  void add_to_series(std::string directory, std::size_t keep, Reply<storage::SeriesReport> done);

 private:
  storage::BackupLimits bounds() const;

  // Once the store has all that is applied now.
  template <class T>
  void run(std::function<Result<T>(storage::Snapshot&)> work, Reply<T> done);

  Executor& executor_;
  Pipeline& pipeline_;
  Workers& workers_;
  Observer& observer_;
  MemoryOptions memory_;
};

}  // namespace sluice::service
