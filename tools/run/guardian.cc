#include "tools/run/guardian.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "engine/model/syntax.h"
#include "tools/command/output.h"
#include "tools/run/descendants.h"

namespace sluice::run {
namespace {

using std::chrono::milliseconds;

// A guardian that wakes this late was frozen, most likely with its parent and the command. The
// parent then gets a moment to move the deadline.
constexpr Duration overslept = milliseconds(250);
constexpr Duration respite = milliseconds(1000);

[[noreturn]] void exit_as_unable(const Error& why, int code) {
  report("sluice: " + why.message);
  _exit(code);
}

void move_into(Surroundings& surroundings) {
  const std::string what = "enter " + quote(surroundings.directory);
  if (chdir(surroundings.directory.c_str()) != 0) exit_as_unable(system_failure(what).value(), 126);
  umask(surroundings.umask);
  clearenv();
  for (std::string& variable : surroundings.variables) putenv(variable.data());
}

[[noreturn]] void become_command(Launch& launch) {
  if (launch.input) dup2(*launch.input, STDIN_FILENO);
  if (launch.output) dup2(*launch.output, STDOUT_FILENO);
  if (launch.errors) dup2(*launch.errors, STDERR_FILENO);
  if (launch.surroundings) move_into(*launch.surroundings);
  for (const Label& variable : launch.environment)
    setenv(variable.name.str().c_str(), variable.value.str().c_str(), 1);
  std::vector<char*> words(launch.command.size() + 1);
  std::ranges::transform(launch.command, words.begin(),
                         [](std::string& word) { return word.data(); });
  execvp(words.front(), words.data());
  const int cause = errno;
  const std::string what = "run " + quote(launch.command.front());
  errno = cause;
  exit_as_unable(system_failure(what).value(), cause == ENOENT ? 127 : 126);
}

Result<pid_t> start_command(Launch& launch, const Signals& signals) {
  SLUICE_TRY(adopt_orphans());
  const pid_t guardian = getpid();
  const pid_t command = fork();
  if (command < 0) return system_failure("start a process");
  // In both processes, since either may run first.
  setpgid(command, command);
  if (command > 0) return command;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != guardian) _exit(1);
  signals.restore();
  become_command(launch);
}

class Guardian {
 public:
  Guardian(int socket, const Signals& signals, pid_t command, Duration grace, Instant deadline)
      : socket_(socket),
        signals_(signals),
        grace_(grace),
        deadline_(deadline),
        state_{.command = command} {}

  void run() {
    tell();
    while (reap()) {
      take_orders();
      if (state_.exit_code) terminate();  // What it has left behind.
      keep_time();
      wait();
    }
  }

 private:
  // Returns whether any descendant is left.
  bool reap() {
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
      if (child != state_.command || state_.exit_code) continue;
      if (!WIFSTOPPED(status)) {
        state_.exit_code = exit_code_of(status);
        state_.interrupted = kill_at_.has_value();
      }
      tell(WIFSTOPPED(status) ? WSTOPSIG(status) : 0);
    }
    return child == 0;
  }

  void take_orders() {
    Instruction instruction;
    ssize_t got = 0;
    while (socket_ >= 0 && (got = recv(socket_, &instruction, sizeof instruction, 0)) > 0)
      obey(instruction);
    if (got == 0 || errno != EAGAIN) {
      socket_ = -1;
      kill_at_ = Instant{};
    }
  }

  void obey(const Instruction& instruction) {
    switch (instruction.kind) {
      case Instruction::Kind::Signal:
        return pass_on(instruction.signal);
      case Instruction::Kind::Terminate:
        return terminate();
      case Instruction::Kind::Kill:
        kill_at_ = Instant{};
        return;
      case Instruction::Kind::MoveDeadline:
        deadline_ = instruction.deadline;
        reprieved_ = false;
        return;
    }
  }

  // As a terminal would. The group's id is certain to be the command's only until that is reaped.
  void pass_on(int signal) {
    if (signal == SIGCONT) ++state_.continues;
    if (state_.exit_code) return signal_descendants(signal);
    killpg(state_.command, signal);
    if (getpgid(state_.command) != state_.command) kill(state_.command, signal);
  }

  void terminate() {
    if (kill_at_) return;
    kill_at_ = steady_now() + grace_;
    terminate_descendants();
  }

  void keep_time() {
    const Instant now = steady_now();
    if (now > deadline_ + overslept && !std::exchange(reprieved_, true)) deadline_ = now + respite;
    if (now >= deadline_ && !std::exchange(state_.expired, true)) {
      kill_at_ = now;
      tell();
    }
    if (!kill_at_ || now < *kill_at_) return;
    // One call for a whole group outruns any number of forks in it.
    if (!state_.exit_code) killpg(state_.command, SIGKILL);
    kill_descendants();
  }

  void wait() const {
    const Duration left = std::min(deadline_, kill_at_.value_or(deadline_)) - steady_now();
    const Duration span =
        left > Duration::zero() ? std::min<Duration>(left, std::chrono::hours(1)) : kill_interval;
    std::array<pollfd, 2> inputs{{{socket_, POLLIN, 0}, {signals_.descriptor(), POLLIN, 0}}};
    poll(inputs.data(), inputs.size(),
         static_cast<int>(std::chrono::ceil<milliseconds>(span).count()));
    // Only SIGCHLD is meant for us, and reap() needs no details.
    while (signals_.take()) {
    }
  }

  void tell(int stopped_by = 0) {
    state_.stopped_by = stopped_by;
    send(socket_, &state_, sizeof state_, MSG_NOSIGNAL);
  }

  int socket_;  // Negative once the parent has gone.
  const Signals& signals_;
  Duration grace_;
  Instant deadline_;
  bool reprieved_ = false;
  std::optional<Instant> kill_at_;
  Report state_;
};

}  // namespace

void become_guardian(int socket, Launch launch, const Signals& signals, Instant deadline) {
  // It stays in the session: otherwise the command's group is an orphan, with no job control.
  setpgid(0, 0);
  rename_process("run-guardian");
  const Result<pid_t> command = start_command(launch, signals);
  if (!command) exit_as_unable(command.error(), 126);
  close_inherited_files();
  Guardian(socket, signals, *command, launch.grace, deadline).run();
  _exit(0);
}

}  // namespace sluice::run
