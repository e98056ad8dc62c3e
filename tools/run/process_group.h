#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "engine/model/labels.h"
#include "tools/run/guardian.h"

namespace sluice::run {

// A command with all that it starts, in a process group of its own. None of it outlives this
// object, this process or the deadline. It reaps every child of this process.
class ProcessGroup {
 public:
  ProcessGroup() = default;
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup();

  // A command that cannot be run says so and exits 126 or 127, as in a shell.
  Result<> start(std::vector<std::string> command, const Labels& environment,
                 const Signals& signals, Instant deadline);
  Instant deadline() const { return deadline_; }
  void move_deadline(Instant deadline);

  void signal(int number) const;
  // Collects what has ended, and does a shell's part if the command has stopped for the terminal.
  void reap();

  // The command's, once it has ended: 128 plus the number of a signal that ended it.
  std::optional<int> exit_code() const { return exit_code_; }
  bool is_gone() const { return gone_; }  // The command, and all else in its group.

 private:
  void on_stop(int signal);
  bool take_terminal_back() const;

  Guardian guardian_;
  Descriptor terminal_;
  pid_t leader_ = 0;
  Instant deadline_;
  std::optional<int> exit_code_;
  bool gone_ = true;
};

}  // namespace sluice::run
