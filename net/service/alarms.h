#pragma once

#include <map>
#include <optional>

#include "net/service/executor.h"

namespace sluice::service {

class Alarm;

// Any number of alarms on the executor's one timer. With none set, that timer is off.
class Alarms {
 public:
  explicit Alarms(Executor& executor) : executor_(executor) {}

  Now now() { return executor_.now(); }  // The work of a lane may call this one too.

 private:
  friend class Alarm;
  using Schedule = std::multimap<Instant, Alarm*>;

  void ring();
  void rearm();

  Executor& executor_;
  Schedule schedule_;
  std::optional<Instant> armed_;
};

// Rings once for each time that it is set. Its task may destroy it.
class Alarm {
 public:
  Alarm(Alarms& alarms, Task task) : alarms_(alarms), task_(std::move(task)) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() { clear(); }

  void set(std::optional<Instant> when);  // Replaces any earlier time.
  void set_in(Duration delay) { set(alarms_.now().steady + delay); }
  void clear() { set(std::nullopt); }
  bool is_set() const { return entry_.has_value(); }

 private:
  friend class Alarms;

  Alarms& alarms_;
  Task task_;
  std::optional<Alarms::Schedule::iterator> entry_;
};

}  // namespace sluice::service
