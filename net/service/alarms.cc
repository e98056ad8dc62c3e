#include "net/service/alarms.h"

namespace sluice::service {

void Alarms::ring() {
  const Instant time = now().steady;
  while (!schedule_.empty() && schedule_.begin()->first <= time) {
    Alarm& alarm = *schedule_.begin()->second;
    schedule_.erase(schedule_.begin());
    alarm.entry_.reset();
    const Task task = alarm.task_;
    task();
  }
  armed_.reset();
  rearm();
}

void Alarms::rearm() {
  std::optional<Instant> first;
  if (!schedule_.empty()) first = schedule_.begin()->first;
  if (first == armed_) return;
  armed_ = first;
  executor_.set_timer(first, [this] { ring(); });
}

void Alarm::set(std::optional<Instant> when) {
  if (entry_ ? (*entry_)->first == when : !when) return;
  if (entry_) alarms_.schedule_.erase(*entry_);
  entry_.reset();
  if (when) entry_ = alarms_.schedule_.emplace(*when, this);
  alarms_.rearm();
}

}  // namespace sluice::service
