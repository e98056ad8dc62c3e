#include "tools/run/shell_job.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

namespace sluice::run {
namespace {

// A shell goes on with its loop or script after Ctrl-C, unless the signal has ended its child.
void die_of_interrupt(const Signals& signals) {
  if (getsid(0) == getpid()) return;  // There is no shell.
  raise(SIGINT);
  signals.restore();
}

int stand_in_for(pid_t child, const Signals& signals) {
  bool interrupted = false;
  for (;;) {
    pollfd input{signals.descriptor(), POLLIN, 0};
    poll(&input, 1, -1);
    while (const std::optional<Signal> signal = signals.take()) {
      if (signal->number != SIGCHLD) kill(child, signal->number);
      if (signal->number == SIGINT && signal->from_terminal) interrupted = true;
    }
    // Any child, since this may be a container's first process.
    int status = 0;
    for (pid_t changed = 0; (changed = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      if (changed != child) continue;
      if (WIFSTOPPED(status)) {
        kill(child, SIGCONT);
        continue;
      }
      const int code = exit_code_of(status);
      if (interrupted && code == 128 + SIGINT) die_of_interrupt(signals);
      return code;
    }
  }
}

}  // namespace

ShellJob::ShellJob()
    : process_(getpid()), group_(getpgrp()), terminal_(open("/dev/tty", O_RDWR | O_CLOEXEC)) {}

Result<int> ShellJob::split(const Signals& signals,
                            const std::function<Result<int>(ShellJob&)>& work,
                            const std::function<void()>& let_go) {
  ShellJob job;
  const pid_t child = fork();
  if (child < 0) return system_failure("start a process");
  // In both processes, since either may run first.
  setpgid(child, child);
  if (child > 0) {
    let_go();
    return stand_in_for(child, signals);
  }
  prctl(PR_SET_PDEATHSIG, SIGCHLD);
  rename_process("run-holder");
  return work(job);
}

bool ShellJob::has_died() const { return getppid() != process_.pid(); }

bool ShellJob::stop() {
  const bool had_lent = take_terminal_back();
  // As under `ssh -t` or `docker run -it`, where Ctrl-Z does nothing to any program.
  const bool has_no_shell = group_ == getsid(0) && tcgetpgrp(terminal_.number()) == group_;
  if (has_no_shell || has_died()) return false;
  // The keyboard's signal has missed the rest of the job if the command had the terminal.
  if (had_lent) killpg(group_, SIGSTOP);
  process_.signal(SIGSTOP);
  stopped_ = true;
  return true;
}

// The command gets the terminal only when it asks, by using it. Until then the keyboard's signals
// still reach the rest of a pipeline, and a script that runs this in the background.
void ShellJob::follow_stop(ProcessTree& tree) {
  const std::optional<int> signal = tree.take_stop();
  if (!signal || *signal == SIGSTOP) return;  // From a debugger, for example.
  if (*signal != SIGTSTP && tcgetpgrp(terminal_.number()) == group_) {
    borrower_ = tree.group();
    tcsetpgrp(terminal_.number(), borrower_);
  } else if (stop()) {
    return;  // The SIGCONT that ends this is passed on.
  }
  tree.signal(SIGCONT);
}

bool ShellJob::take_terminal_back() {
  const pid_t borrower = std::exchange(borrower_, 0);
  if (borrower == 0) return false;
  // The command may have handed it on to a group that has ended since. Or the shell may have it.
  const pid_t owner = tcgetpgrp(terminal_.number());
  const bool ours = owner == borrower || (owner > 0 && killpg(owner, 0) != 0 && errno == ESRCH);
  return ours && tcsetpgrp(terminal_.number(), group_) == 0;
}

}  // namespace sluice::run
