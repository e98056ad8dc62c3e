#pragma once

#include <deque>
#include <functional>
#include <utility>

#include "net/service/pipeline.h"
#include "net/service/workers.h"

namespace sluice::service {

// Runs explanations, forecasts and what-ifs one at a time, each from the state at its turn. So
// however many are asked for, the loop makes one bounded copy between other work, and memory holds
// one second engine.
class ForecastQueue {
 public:
  // `check_ready` says whether the pipeline may be used.
  ForecastQueue(Alarms& alarms, Pipeline& pipeline, Workers& workers,
                std::function<Result<>()> check_ready)
      : alarms_(alarms),
        pipeline_(pipeline),
        workers_(workers),
        check_ready_(std::move(check_ready)) {}

  template <class T>
  using Begin = std::function<Result<Deferred<T>>(Engine&, const Inquiry&)>;

  // For Explanation, Estimates and Consequences. Requires a ready service.
  template <class T>
  void ask(Begin<T> begin, const Effort& effort, Return<T> to);

 private:
  template <class T>
  bool start(const Begin<T>& begin, const Effort& effort, const Return<T>& to);
  void start_next();

  Alarms& alarms_;
  Pipeline& pipeline_;
  Workers& workers_;
  std::function<Result<>()> check_ready_;
  std::deque<std::function<bool()>> waiting_;  // Each returns whether it is now under way.
  bool is_busy_ = false;
};

}  // namespace sluice::service
