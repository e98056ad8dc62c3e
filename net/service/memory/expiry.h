#pragma once

#include <deque>
#include <optional>
#include <span>

#include "net/service/alarms.h"
#include "net/service/memory/residency.h"

namespace sluice::service {

// Loads, a page at a time, the finished units on disk that the engine is to delete: those that are
// past their retention, and those of a namespace that is being deleted.
class Expiry {
 public:
  Expiry(Alarms& alarms, Pipeline& pipeline, Residency& residency)
      : alarms_(alarms),
        pipeline_(pipeline),
        residency_(residency),
        alarm_(alarms, [this] { read(); }) {}

  void start();  // This node now makes the decisions.
  void stop();
  void observe(std::span<const Change> changes);
  void note_unloaded(const storage::FinishPlace& place);

 private:
  void note_namespace(const Object& ns);
  void plan();
  void read();
  void go_on();

  Alarms& alarms_;
  Pipeline& pipeline_;
  Residency& residency_;
  Alarm alarm_;
  bool running_ = false;
  bool reading_ = false;
  std::optional<storage::FinishPlace> oldest_;  // No unit before it has yet to expire.
  std::deque<Key> terminating_;                 // Where to go on in each such namespace.
};

}  // namespace sluice::service
