#include "tools/run/process_tree.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "tools/run/descendants.h"

namespace sluice::run {
namespace {

// Returns whether any child is left.
bool reap_children() {
  pid_t child = 0;
  while ((child = waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) {
  }
  return child == 0;
}

}  // namespace

Result<> ProcessTree::start(Launch launch, const Signals& signals, Instant deadline) {
  SLUICE_TRY(adopt_orphans());
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    return system_failure("create a socket");
  }
  socket_ = Descriptor(ends[0]);
  const Descriptor other_end(ends[1]);
  const pid_t guardian = fork();
  if (guardian < 0) return system_failure("start a process");
  if (guardian == 0) {
    // The guardian keeps its copy of any connection to the server. So if we are killed, a claim
    // that is attached to that lasts until the last descendant has gone.
    socket_ = Descriptor();
    become_guardian(other_end.number(), std::move(launch), signals, deadline);
  }
  guardian_ = guardian;
  deadline_ = deadline;
  gone_ = false;
  return {};
}

Instant ProcessTree::next_update() const {
  return gone_ || guardian_ != 0 ? Instant::max() : steady_now() + kill_interval;
}

void ProcessTree::update() {
  if (gone_) return;
  int status = 0;
  if (guardian_ != 0 && waitpid(guardian_, &status, WNOHANG | WUNTRACED) > 0) {
    if (WIFSTOPPED(status)) {
      ::kill(guardian_, SIGCONT);
    } else {
      guardian_ = 0;
    }
  }
  read_reports();
  if (guardian_ != 0) return;
  if (!state_.exit_code) state_.exit_code = status != 0 ? exit_code_of(status) : 128 + SIGKILL;
  gone_ = !reap_children();
  if (!gone_) kill_descendants();
}

void ProcessTree::read_reports() {
  while (socket_.number() >= 0) {
    const ssize_t got = recv(socket_.number(), &state_, sizeof state_, 0);
    if (got > 0) {
      // A stop that a SIGCONT of ours has overtaken is over.
      if (state_.stopped_by != 0 && state_.continues == continues_) stop_ = state_.stopped_by;
    } else if (got == 0) {
      socket_ = Descriptor();
    } else if (errno != ECONNRESET) {  // That only says that it left an instruction unread.
      return;
    }
  }
}

void ProcessTree::signal(int number) {
  if (number == SIGCONT) ++continues_;
  instruction({.kind = Instruction::Kind::Signal, .signal = number});
}

void ProcessTree::terminate() const { instruction({.kind = Instruction::Kind::Terminate}); }

void ProcessTree::kill() const { instruction({.kind = Instruction::Kind::Kill}); }

void ProcessTree::move_deadline(Instant deadline) {
  if (std::exchange(deadline_, deadline) == deadline) return;
  instruction({.kind = Instruction::Kind::MoveDeadline, .deadline = deadline});
}

void ProcessTree::instruction(const Instruction& instruction) const {
  send(socket_.number(), &instruction, sizeof instruction, MSG_NOSIGNAL);
}

}  // namespace sluice::run
