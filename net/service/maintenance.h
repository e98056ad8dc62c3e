#pragma once

#include <cstdint>
#include <functional>

#include "net/service/alarms.h"
#include "net/service/pipeline.h"
#include "net/service/workers.h"

namespace sluice::service {

// The store's work behind the commits: folding, the high-water mark, trimming, and the checksums
// that a start has left. An idle store has at most one alarm set, for when its oldest history comes
// of age.
class Maintenance {
 public:
  // Past `unfolded_bytes_max`, requests wait for the fold, which bounds what a read or a start has
  // to replay.
  Maintenance(Alarms& alarms, Workers& workers, Pipeline& pipeline,
              std::uint64_t unfolded_bytes_max, Task on_fold,
              std::function<void(const Error&)> on_failure);

  void start();  // Requires a store.
  void stop();
  void note_commit();

 private:
  void tidy();
  void work();
  void finished(const Result<>& result);

  Alarms& alarms_;
  Workers& workers_;
  Pipeline& pipeline_;
  std::uint64_t unfolded_bytes_max_;
  Task on_fold_;
  std::function<void(const Error&)> on_failure_;
  Alarm tidy_alarm_;
  Alarm trim_alarm_;
  bool running_ = false;
  bool working_ = false;
  bool fold_all_ = false;
};

}  // namespace sluice::service
