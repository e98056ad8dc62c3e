#include "tests/support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <thread>

#include "tests/support/system_call.h"

namespace sluice::test {
namespace {

std::vector<std::string> environment_with(const std::vector<std::string>& added) {
  std::vector<std::string> all = added;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
    const auto replaces = [&](const std::string& own) { return own.starts_with(name); };
    if (!name.starts_with("SLUICE_") && std::ranges::none_of(added, replaces)) {
      all.emplace_back(inherited);
    }
  }
  return all;
}

std::vector<char*> c_strings(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

int file_holding(std::string_view content) {
  const int file = checked(memfd_create("stdin", MFD_CLOEXEC), "memfd_create");
  checked(pwrite(file, content.data(), content.size(), 0), "pwrite");
  return file;
}

struct Output {
  int pipe = -1;
  std::string text;
  std::size_t searched = 0;

  // Returns the pipe's write end.
  int open() {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "pipe2");
    checked(fcntl(ends[0], F_SETFL, O_NONBLOCK), "fcntl");
    pipe = ends[0];
    return ends[1];
  }

  void read_available() {
    std::array<char, 65536> buffer;
    while (pipe >= 0) {
      const ssize_t size = read(pipe, buffer.data(), buffer.size());
      if (size < 0) return;
      if (size == 0) finish();
      text.append(buffer.data(), static_cast<std::size_t>(size));
    }
  }

  void finish() {
    if (pipe >= 0) close(pipe);
    pipe = -1;
  }

  std::optional<std::string> next_line_with(std::string_view wanted) {
    const std::size_t found = text.find(wanted, searched);
    const std::size_t end = found == std::string::npos ? found : text.find('\n', found);
    if (end == std::string::npos) return std::nullopt;
    const std::size_t start = found == 0 ? 0 : text.rfind('\n', found - 1) + 1;
    searched = end + 1;
    return text.substr(start, end - start);
  }
};

}  // namespace

struct Process::State {
  std::string name;
  pid_t pid = 0;
  std::thread collector;
  std::mutex mutex;
  std::condition_variable progress;
  Output out;
  Output err;
  std::optional<int> code;

  // Ends with the process rather than with the pipes, which its children may keep open.
  void collect(int exit_notice) {
    for (bool exited = false; !exited;) {
      std::array<pollfd, 3> sources{
          {{exit_notice, POLLIN, 0}, {out.pipe, POLLIN, 0}, {err.pipe, POLLIN, 0}}};
      poll(sources.data(), sources.size(), -1);
      exited = sources[0].revents != 0;
      const std::lock_guard lock(mutex);
      out.read_available();
      err.read_available();
      if (exited) {
        int status = 0;
        waitpid(pid, &status, 0);
        code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
      }
      progress.notify_all();
    }
    close(exit_notice);
    out.finish();
    err.finish();
  }

  [[noreturn]] void give_up(const std::string& what) const {
    throw std::runtime_error(name + " " + what + "\nstdout:\n" + out.text + "stderr:\n" + err.text);
  }

  std::string await(Output& output, std::string_view text) {
    std::unique_lock lock(mutex);
    std::optional<std::string> line;
    progress.wait_for(lock, wait_limit, [&] {
      line = output.next_line_with(text);
      return line || code;
    });
    if (!line) give_up("did not print \"" + std::string(text) + "\"");
    return *line;
  }
};

Process::Process(const Arguments& command, const ProcessOptions& options)
    : state_(std::make_unique<State>()) {
  state_->name = command.at(0);
  Arguments words = command;
  std::vector<std::string> environment = environment_with(options.environment);
  const std::vector<char*> argv = c_strings(words);
  const std::vector<char*> envp = c_strings(environment);
  const std::array streams{file_holding(options.input), state_->out.open(), state_->err.open()};

  state_->pid = checked(fork(), "fork");
  if (state_->pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int target = 0; target < 3; ++target) dup2(streams[target], target);
    // An ignored signal would stay ignored in the program.
    for (const int number : {SIGINT, SIGQUIT, SIGPIPE}) std::signal(number, SIG_DFL);
    if (options.directory.empty() || chdir(options.directory.c_str()) == 0) {
      execvpe(argv[0], argv.data(), envp.data());
    }
    _exit(127);
  }
  for (const int stream : streams) close(stream);
  const auto exit_notice = checked(syscall(SYS_pidfd_open, state_->pid, 0), "pidfd_open");
  state_->collector = std::thread(&State::collect, state_.get(), static_cast<int>(exit_notice));
}

Process::~Process() {
  signal(SIGKILL);
  state_->collector.join();
}

int Process::pid() const { return state_->pid; }

void Process::signal(int number) {
  const std::lock_guard lock(state_->mutex);
  if (!state_->code) kill(state_->pid, number);
}

Exit Process::wait() {
  std::unique_lock lock(state_->mutex);
  if (!state_->progress.wait_for(lock, wait_limit, [&] { return state_->code.has_value(); })) {
    state_->give_up("did not exit");
  }
  return {*state_->code, state_->out.text, state_->err.text};
}

std::string Process::await_out(std::string_view text) { return state_->await(state_->out, text); }
std::string Process::await_err(std::string_view text) { return state_->await(state_->err, text); }

std::string Process::out() const {
  const std::lock_guard lock(state_->mutex);
  return state_->out.text;
}

std::string Process::err() const {
  const std::lock_guard lock(state_->mutex);
  return state_->err.text;
}

std::ostream& operator<<(std::ostream& stream, const Exit& exit) {
  return stream << "exit code " << exit.code << "\nstdout:\n"
                << exit.out << "stderr:\n"
                << exit.err;
}

Exit run(const Arguments& command, const ProcessOptions& options) {
  return Process(command, options).wait();
}

bool is_installed(std::string_view program) {
  return run({"sh", "-c", "command -v \"$0\"", std::string(program)}).ok();
}

}  // namespace sluice::test
