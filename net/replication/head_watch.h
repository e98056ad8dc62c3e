#pragma once

#include "net/replication/group_log.h"

namespace sluice::replication {

// Wakes a follower when the group's head or leader changes. It only saves time: all that counts is
// read from etcd afterwards, so a watch that breaks or stalls loses nothing.
class HeadWatch {
 public:
  explicit HeadWatch(std::stop_token stop);
  HeadWatch(const HeadWatch&) = delete;
  HeadWatch& operator=(const HeadWatch&) = delete;
  ~HeadWatch();

  void wake() const;  // From any thread.
  // Returns whether it was woken, by a change or by wake(). It watches at the member that `log` is
  // using.
  bool wait(GroupLog& log, std::chrono::milliseconds time_max);
  void reconnect() { watch_.close(); }  // For when it has missed a change.

 private:
  GrpcChannel watch_;
  bool has_news_ = false;
  bool is_canceled_ = false;
  std::size_t member_ = 0;
  int wake_descriptor_;
};

}  // namespace sluice::replication
