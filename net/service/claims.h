#pragma once

#include <set>
#include <span>

#include "net/service/wait_queue.h"

namespace sluice::service {

// Workers that wait for a unit to claim. The claim itself is an ordinary transaction, recorded
// under the worker's client id and sequence, so a retry finds it like any other.
class Claims {
 public:
  struct Request : api::ClaimNext {
    std::uint64_t sequence = 0;
  };

  Claims(Alarms& alarms, Pipeline& pipeline) : pipeline_(pipeline), wait_queue_(alarms, pipeline) {}

  void claim(Request request, Return<Receipt> to, Ticket ticket);
  // Notes the keys that may now have a unit to claim; serve() then applies the claims.
  void observe(std::span<const Change> changes);
  void serve();
  void look_again();  // After a recovery.

  using Waiting = WaitQueue<Request, Receipt>;
  Waiting& wait_queue() { return wait_queue_; }

 private:
  bool must_wait(const Key& key, const Author& author) const;
  Waiting::Outcome try_claim(const Request& request, const Caller& caller);
  void serve(const Key& key);

  Pipeline& pipeline_;
  Waiting wait_queue_;
  std::set<Key> keys_to_serve_;
};

}  // namespace sluice::service
