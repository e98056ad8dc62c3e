#pragma once

#include <sys/types.h>

#include <functional>

#include "tools/run/process_tree.h"

namespace sluice::run {

// The process that the user started, as seen from the child that does its work. The first is what a
// shell stops, continues and waits for. The second is in a group of its own, so it goes on renewing
// and obeying evictions while the job is stopped, and cleans up when the job is killed.
class ShellJob {
 public:
  // Forks, and returns in both processes. The child returns what `work` does. The parent calls
  // `let_go`, passes its signals to the child, and returns the child's exit code.
  static Result<int> split(const Signals& signals,
                           const std::function<Result<int>(ShellJob&)>& work,
                           const std::function<void()>& let_go);

  bool has_died() const;  // That brings a SIGCHLD.
  bool is_stopped() const { return stopped_; }

  // Stops the job, as the keyboard would have. False if nobody could continue it.
  bool stop();
  void note_continued() { stopped_ = false; }

  // Does what a shell would if the command has stopped: lends it the terminal, or stops the job
  // too.
  void follow_stop(ProcessTree& tree);
  bool take_terminal_back();

 private:
  ShellJob();

  ProcessHandle process_;
  pid_t group_;
  Descriptor terminal_;
  pid_t borrower_ = 0;  // The group that was given the terminal.
  bool stopped_ = false;
};

}  // namespace sluice::run
