#pragma once

#include <memory>
#include <optional>
#include <string>

#include "net/service/alarms.h"
#include "net/service/service.h"

namespace sluice::service {

// Takes the other parts through the service's states: start, recovery from a failed write by the
// same path, and the drain.
class Supervisor {
 public:
  Supervisor(Parts& parts, Alarms& alarms, ServiceOptions options);

  void start(Task on_ready);
  void drain();
  void fail(const Error& cause);  // The store has failed, or is damaged.

  bool ready() const { return state_ == State::Ready; }
  Health health() const;
  Error unavailable() const;  // The answer to a request while it is not ready.

 private:
  struct Loaded;

  void load();
  Result<Loaded> open_and_load() const;
  void loaded(Result<Loaded> result);
  Result<> check_continuity(const storage::Store& store) const;
  void become_ready();
  void retry_later(std::shared_ptr<Engine> engine);
  void halt();
  void stop(const Result<>& result);
  void log(Severity severity, const std::string& line) const;

  Parts& parts_;
  ServiceOptions options_;
  Task on_ready_;
  Alarm retry_alarm_;
  State state_ = State::Starting;
  bool serving_ = false;  // The pipeline has an engine and a store that has not failed.
  std::string failure_;
  Health last_known_;
  Duration backoff_{};
  Instant loaded_at_;
  Result<> verdict_;
};

}  // namespace sluice::service
