#pragma once

#include <span>

#include "net/service/wait_queue.h"

namespace sluice::service {

// Those who wait for an object to meet a goal. They see every version, however short its life.
class Waiters {
 public:
  Waiters(Alarms& alarms, Pipeline& pipeline)
      : pipeline_(pipeline), wait_queue_(alarms, pipeline) {}

  void wait(api::Wait request, Return<ObjectPtr> to, Ticket ticket);
  void observe(std::span<const Change> changes);
  // After a recovery, which may have found changes that were never observed.
  void look_again();

  using Waiting = WaitQueue<api::Wait, ObjectPtr>;
  Waiting& wait_queue() { return wait_queue_; }

 private:
  void offer(const Key& key, const ObjectPtr& object, bool gone);

  Pipeline& pipeline_;
  Waiting wait_queue_;
};

}  // namespace sluice::service
