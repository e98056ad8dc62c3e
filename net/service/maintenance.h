#pragma once

#include <functional>

#include "net/service/alarms.h"
#include "net/service/pipeline.h"
#include "net/service/workers.h"

namespace sluice::service {

// The store's work behind the commits: folding, the high-water mark, and trimming. An idle store
// has at most one alarm set, for when its oldest history comes of age.
class Maintenance {
 public:
  Maintenance(Alarms& alarms, Workers& workers, Pipeline& pipeline,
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
  std::function<void(const Error&)> on_failure_;
  Alarm tidy_alarm_;
  Alarm trim_alarm_;
  bool running_ = false;
  bool working_ = false;
  bool fold_all_ = false;
};

}  // namespace sluice::service
