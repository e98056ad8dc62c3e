#include "tools/run/process_group.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "engine/model/syntax.h"
#include "tools/command/output.h"

namespace sluice::run {
namespace {

[[noreturn]] void become(std::vector<std::string>& command, const Labels& environment) {
  for (const Label& variable : environment)
    setenv(variable.name.str().c_str(), variable.value.str().c_str(), 1);
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  execvp(words.front(), words.data());
  const int cause = errno;
  const std::string what = "run " + quote(command.front());
  errno = cause;
  report("sluice: " + system_failure(what).value().message);
  _exit(cause == ENOENT ? 127 : 126);
}

}  // namespace

ProcessGroup::~ProcessGroup() {
  signal(SIGKILL);
  take_terminal_back();
}

Result<> ProcessGroup::start(std::vector<std::string> command, const Labels& environment,
                             const Signals& signals, Instant deadline) {
  // Orphans of the command become our children, so that we see the last of them end.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  terminal_ = Descriptor(open("/dev/tty", O_RDWR | O_CLOEXEC));
  SLUICE_TRY(guardian_.start());
  const pid_t parent = getpid();
  leader_ = fork();
  if (leader_ < 0) return system_failure("start a process");
  // In both processes, since either may run first.
  setpgid(leader_, leader_);
  if (leader_ == 0) {
    guardian_.guard(getpid(), deadline);
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // For when the guardian is killed too.
    if (getppid() != parent) _exit(1);
    signals.restore();
    become(command, environment);
  }
  deadline_ = deadline;
  gone_ = false;
  return {};
}

void ProcessGroup::move_deadline(Instant deadline) {
  if (std::exchange(deadline_, deadline) != deadline) guardian_.guard(leader_, deadline);
}

void ProcessGroup::signal(int number) const {
  if (gone_) return;
  killpg(leader_, number);
  // The command may have moved itself to another group.
  if (!exit_code_ && getpgid(leader_) != leader_) kill(leader_, number);
}

void ProcessGroup::reap() {
  int status = 0;
  for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    if (WIFSTOPPED(status)) {
      if (child == leader_) on_stop(WSTOPSIG(status));
    } else if (child == leader_) {
      exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    } else {
      guardian_.note_reaped(child);
    }
  }
  if (exit_code_ && killpg(leader_, 0) != 0) gone_ = true;
}

// The command gets the terminal only when it asks, by using it. Until then the keyboard's signals
// still reach the rest of a pipeline, and a script that runs this in the background.
void ProcessGroup::on_stop(int signal) {
  if (signal == SIGSTOP) return;  // A debugger's business, say. The lease goes on.
  if (signal != SIGTSTP && tcgetpgrp(terminal_.number()) == getpgrp()) {
    tcsetpgrp(terminal_.number(), leader_);
    killpg(leader_, SIGCONT);
    return;
  }
  // Stop as the keyboard would have stopped us. The SIGCONT that ends this is passed on.
  kill(take_terminal_back() ? 0 : getpid(), SIGSTOP);
}

bool ProcessGroup::take_terminal_back() const {
  return leader_ > 0 && tcgetpgrp(terminal_.number()) == leader_ &&
         tcsetpgrp(terminal_.number(), getpgrp()) == 0;
}

}  // namespace sluice::run
