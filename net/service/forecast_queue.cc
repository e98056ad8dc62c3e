#include "net/service/forecast_queue.h"

#include "net/service/once_stored.h"

namespace sluice::service {
namespace {

// Further ones are refused with a retryable error.
constexpr std::size_t forecasts_waiting_max = 32;

}  // namespace

template <class T>
void ForecastQueue::ask(Begin<T> begin, const Effort& effort, Return<T> to) {
  if (waiting_.size() >= forecasts_waiting_max) {
    return pipeline_.answer(
        std::move(to), fail(Code::Unavailable, "too many forecasts are waiting; try again soon"));
  }
  waiting_.push_back([this, begin = std::move(begin), effort, to = std::move(to)] {
    return start<T>(begin, effort, to);
  });
  if (!is_busy_) start_next();
}

void ForecastQueue::start_next() {
  is_busy_ = true;
  while (!waiting_.empty()) {
    const std::function<bool()> next = std::move(waiting_.front());
    waiting_.pop_front();
    if (next()) return;
  }
  is_busy_ = false;
}

template <class T>
bool ForecastQueue::start(const Begin<T>& begin, const Effort& effort, const Return<T>& to) {
  if (!to.caller->open) return false;
  // Only one that had to wait finds this, so it is not answered within the call that asked.
  const Result<> ready =
      to.caller->permissions.and_then([&](const Permissions&) { return check_ready_(); });
  if (!ready) {
    to(tl::unexpected(ready.error()));
    return false;
  }
  const Permissions& caller = *to.caller->permissions;
  const Inquiry inquiry{alarms_.now(), effort, List<Text>(caller.namespaces), caller.name};
  Result<Deferred<T>> deferred = begin(pipeline_.engine(), inquiry);
  if (!deferred) {
    pipeline_.answer(to, tl::unexpected(std::move(deferred.error())));
    return false;
  }
  const auto done = [this, to](Result<T> result) {
    to(std::move(result));
    start_next();
  };
  // It is moved, never copied, so that the worker alone frees what it holds.
  once_stored(pipeline_, done, [this, work = std::move(*deferred)](const Reply<T>& reply) mutable {
    workers_.run<T>(Lane::Forecast, std::move(work), reply);
  });
  return true;
}

template void ForecastQueue::ask(Begin<Explanation>, const Effort&, Return<Explanation>);
template void ForecastQueue::ask(Begin<Estimates>, const Effort&, Return<Estimates>);
template void ForecastQueue::ask(Begin<Consequences>, const Effort&, Return<Consequences>);

}  // namespace sluice::service
