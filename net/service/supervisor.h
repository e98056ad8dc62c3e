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

  // In a group, its replica calls these: on taking the lead, and whenever it can serve as a
  // follower.
  void take_charge();
  void become_ready();

  bool ready() const;
  bool has_copy() const;  // A follower may show it even while it is not ready.
  bool is_stopping() const { return state_ == State::Draining || state_ == State::Stopped; }
  Health health() const;
  Error unavailable() const;  // The answer to a request while it is not ready.

 private:
  struct Loaded;

  void load();
  Result<Loaded> open_and_load() const;
  void loaded(Result<Loaded> result);
  Result<> check_continuity(const storage::Store& store) const;
  void retry_later(std::shared_ptr<Engine> engine);
  void refuse_those_who_wait();
  void halt();
  void stop(const Result<>& result);
  void log(Severity severity, const std::string& line) const;

  Parts& parts_;
  ServiceOptions options_;
  Task on_ready_;
  Alarm retry_alarm_;
  State state_ = State::Starting;
  bool has_only_lost_the_lead_ = false;  // The last failure left nothing wrong or in doubt.
  bool serving_ = false;  // The pipeline has an engine and a store that has not failed.
  std::string failure_;
  Health last_known_;
  Duration backoff_{};
  Instant loaded_at_;
  Result<> verdict_;
};

}  // namespace sluice::service
