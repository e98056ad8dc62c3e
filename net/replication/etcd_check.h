#pragma once

#include <future>
#include <thread>

#include "net/address/steady_now.h"
#include "net/replication/options.h"

namespace sluice::replication {

// Logs a warning for each way in which a member of etcd is not set up as docs/replication.md asks.
// It works on a thread of its own, and checks each member once, as soon as that answers.
class EtcdCheck {
 public:
  explicit EtcdCheck(const Options& options);

  // Blocks briefly, so that the warnings come before a node says that it is ready.
  void await_first_try() const;

 private:
  std::promise<void> tried_;
  std::future<void> first_try_ = tried_.get_future();
  Instant started_at_ = steady_now();
  std::jthread thread_;
};

}  // namespace sluice::replication
