#include "tools/run/system.h"

#include <fmt/core.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace sluice::run {

tl::unexpected<Error> system_failure(std::string_view what) {
  return fail(Code::Io, fmt::format("cannot {}: {}", what, std::generic_category().message(errno)));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Result<Signals> Signals::block() {
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, the kernel throws exit codes away.
  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                           SIGWINCH, SIGTSTP, SIGCONT}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&wanted, signal);
  }
  Signals signals;
  signals.descriptor_ = Descriptor(signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC));
  if (signals.descriptor() < 0) return system_failure("receive signals");
  // Lets this process report, and take the terminal back, while the command has it.
  sigaddset(&wanted, SIGTTOU);
  sigprocmask(SIG_BLOCK, &wanted, &signals.original_mask_);
  return signals;
}

std::optional<int> Signals::take() const {
  signalfd_siginfo info{};
  if (read(descriptor(), &info, sizeof info) != sizeof info) return std::nullopt;
  return static_cast<int>(info.ssi_signo);
}

void Signals::restore() const {
  std::signal(SIGPIPE, SIG_DFL);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

bool asks_to_end(int signal) {
  return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

}  // namespace sluice::run
