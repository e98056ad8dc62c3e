#pragma once

#include <sys/types.h>

#include <optional>

#include "tools/run/guardian.h"

namespace sluice::run {

// A command with all its descendants. They are killed when this object or this process ends, and at
// the deadline. It knows nothing of units, and no call waits for another process to act.
//
// If the guardian is killed, this process adopts the rest and kills every child that it has, so it
// must have no others.
class ProcessTree {
 public:
  ProcessTree() = default;
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;
  ~ProcessTree() = default;

  // The command gets a process group of its own. One that cannot be run says so and exits 126 or
  // 127, as in a shell.
  Result<> start(Launch launch, const Signals& signals, Instant deadline);

  // Call update() when the descriptor is readable, on SIGCHLD, and by next_update().
  int descriptor() const { return socket_.number(); }
  Instant next_update() const;
  void update();

  void signal(int number);  // For the command's group.
  // SIGTERM for all, and SIGKILL after the grace period. The command's own end does this too.
  void terminate() const;
  void kill() const;
  void move_deadline(Instant deadline);

  pid_t group() const { return state_.command; }  // Zero until it is known.
  // The signal that has stopped the command, once for each time.
  std::optional<int> take_stop() { return std::exchange(stop_, std::nullopt); }
  // The command's, once it has ended: 128 plus the number of a signal that ended it.
  std::optional<int> exit_code() const { return state_.exit_code; }
  bool was_interrupted() const { return state_.interrupted; }  // It did not end by itself.
  bool has_expired() const { return state_.expired; }          // The deadline has passed.
  bool is_gone() const { return gone_; }                       // The command, and every descendant.

 private:
  void instruction(const Instruction& instruction) const;
  void read_reports();

  Descriptor socket_;
  pid_t guardian_ = 0;  // Zero once it has been reaped.
  Instant deadline_;
  Report state_;
  int continues_ = 0;
  std::optional<int> stop_;
  bool gone_ = true;
};

}  // namespace sluice::run
