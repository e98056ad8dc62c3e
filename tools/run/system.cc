#include "tools/run/system.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "engine/model/syntax.h"

namespace sluice::run {

tl::unexpected<Error> system_failure(std::string_view what) {
  return fail(Code::Io, fmt::format("cannot {}: {}", what, std::generic_category().message(errno)));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Result<Selector> Selector::create() {
  Selector selector;
  selector.descriptor_ = Descriptor(epoll_create1(EPOLL_CLOEXEC));
  if (selector.descriptor() < 0) return system_failure("wait for input");
  return selector;
}

Result<> Selector::add(int descriptor) const {
  epoll_event event{.events = EPOLLIN};
  if (epoll_ctl(descriptor_.number(), EPOLL_CTL_ADD, descriptor, &event) == 0) return {};
  return system_failure("wait for input");
}

ProcessHandle::ProcessHandle(pid_t pid)
    : pid_(pid), descriptor_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))) {}

bool ProcessHandle::signal(int number) const {
  return syscall(SYS_pidfd_send_signal, descriptor_.number(), number, nullptr, 0) == 0;
}

bool ProcessHandle::exists() const { return signal(0) || errno == EPERM; }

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

std::optional<Signal> Signals::take() const {
  signalfd_siginfo info{};
  if (read(descriptor(), &info, sizeof info) != sizeof info) return std::nullopt;
  return Signal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
}

void Signals::restore() const {
  std::signal(SIGPIPE, SIG_DFL);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

bool asks_to_end(int signal) {
  return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

int exit_code_of(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

void rename_process(const std::string& name) {
  prctl(PR_SET_NAME, name.c_str());
  // The kernel shows the memory that held the arguments, which starts with the program's name.
  const std::string shown = read_small_file("/proc/self/cmdline");
  if (!shown.starts_with(std::string(program_invocation_name) + '\0')) return;  // Under ld.so.
  std::fill_n(program_invocation_name, shown.size(), '\0');
  name.copy(program_invocation_name, shown.size() - 1);
}

void close_inherited_files() {
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int number : numbered_entries("/proc/self/fd")) {
    if (fcntl(number, F_GETFD) != 0) continue;  // Our own all have FD_CLOEXEC.
    number <= STDERR_FILENO ? dup2(nothing.number(), number) : close(number);
  }
}

std::string read_small_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t got = 0; (got = read(file.number(), piece.data(), piece.size())) > 0;) {
    text.append(piece.data(), static_cast<std::size_t>(got));
  }
  return text;
}

std::vector<int> numbered_entries(const std::string& directory) {
  std::vector<int> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (is_digit(name.front())) numbers.push_back(std::stoi(name));
  }
  return numbers;
}

}  // namespace sluice::run
