#pragma once

#include "net/replication/group_log.h"

namespace sluice::replication {

// Wakes a follower when the group's head or leader changes. It only saves time: all that counts is
// read from etcd afterwards, so a watch that breaks or stalls loses nothing.
class Doorbell {
 public:
  explicit Doorbell(std::stop_token stop);
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;
  ~Doorbell();

  void ring() const;  // From any thread.
  // Returns whether it has rung. It watches at the member that `log` is using.
  bool wait(GroupLog& log, std::chrono::milliseconds time_max);
  void distrust() { watch_.close(); }  // It has missed something.

 private:
  http::BlockingConnection watch_;
  std::size_t member_ = 0;
  int button_;
};

}  // namespace sluice::replication
