#include "tools/bench/harness/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <iterator>
#include <thread>
#include <utility>

#include "engine/model/check.h"
#include "tools/bench/harness/timing.h"

namespace sluice::bench {
namespace {

constexpr double start_timeout_seconds = 600;

// For the signal handler.
struct Running {
  std::atomic<pid_t> pid;
  std::atomic<int> stop_signal;
};
std::array<Running, 8> running;
std::atomic<bool> interrupted = false;

// A second signal ends the benchmark at once.
void on_interruption(int number) {
  std::signal(number, SIG_DFL);
  interrupted = true;
  for (const Running& child : running) {
    if (const pid_t pid = child.pid; pid > 0) kill(pid, child.stop_signal);
  }
}

Running& slot_of(pid_t pid) {
  auto* const found =
      std::ranges::find_if(running, [&](const Running& child) { return child.pid == pid; });
  SLUICE_CHECK(found != running.end());
  return *found;
}

// Without the SLUICE_ variables, which are meant for another server and would configure ours.
std::vector<char*> child_environment() {
  std::vector<char*> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("SLUICE_")) kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

[[noreturn]] void become(const Child::Plan& plan, char* const* arguments, char* const* environment,
                         pid_t parent) {
  const int log = open(plan.log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
                       S_IRUSR | S_IWUSR);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  // The other user may have no access to the working directory.
  const bool is_user = !plan.user || (chdir("/") == 0 && setgroups(0, nullptr) == 0 &&
                                      setgid(plan.user->gid) == 0 && setuid(plan.user->uid) == 0);
  // A change of user would clear this.
  prctl(PR_SET_PDEATHSIG, plan.stop_signal);
  if (is_user && getppid() == parent) execve(arguments[0], arguments, environment);
  std::perror(arguments[0]);
  _exit(EXIT_FAILURE);
}

}  // namespace

Result<std::unique_ptr<Child>> Child::start(Plan plan) {
  std::vector<char*> arguments;
  arguments.reserve(plan.words.size() + 1);
  for (std::string& word : plan.words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const std::vector<char*> environment = child_environment();

  std::signal(SIGINT, on_interruption);
  std::signal(SIGTERM, on_interruption);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return fail(Code::Io, "cannot start a process for " + plan.words.front());
  if (pid == 0) become(plan, arguments.data(), environment.data(), parent);
  Running& slot = slot_of(0);
  slot.stop_signal = plan.stop_signal;
  slot.pid = pid;
  std::unique_ptr<Child> child(new Child(std::move(plan), pid));
  if (interrupted) return fail(Code::Unavailable, "the benchmark was interrupted");
  return child;
}

Result<std::string> Child::run(Plan plan) {
  const auto child = start(std::move(plan));
  SLUICE_TRY(child);
  siginfo_t ended{};
  while (waitid(P_PID, (*child)->pid_, &ended, WEXITED | WNOWAIT) != 0 && errno == EINTR) continue;
  if (ended.si_code != CLD_EXITED || ended.si_status != 0) {
    return tl::unexpected((*child)->failure());
  }
  std::ifstream log((*child)->plan_.log);
  return std::string(std::istreambuf_iterator<char>(log), {});
}

Child::~Child() {
  slot_of(pid_).pid = 0;
  stop();
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

void Child::stop() const { kill(pid_, plan_.stop_signal); }

Result<> Child::await(const std::function<bool()>& is_ready) const {
  for (const Stopwatch waited; waited.seconds() < start_timeout_seconds;
       std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (is_ready()) return {};
    siginfo_t ended{};
    waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid != 0) break;
  }
  return tl::unexpected(failure());
}

Error Child::failure() const {
  if (interrupted) return {Code::Unavailable, "the benchmark was interrupted"};
  std::ifstream log(plan_.log);
  std::string last;
  for (std::string line; std::getline(log, line);) {
    if (!line.empty()) last = line;
  }
  return {Code::Unavailable, fmt::format("{} failed: {}", plan_.words.front(), last)};
}

double Child::cpu_seconds() const {
  timespec used{};
  if (clockid_t clock{}; clock_getcpuclockid(pid_, &clock) == 0) clock_gettime(clock, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

double Child::resident_bytes() const {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid_)) >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

double Child::peak_resident_bytes() const {
  std::ifstream status(fmt::format("/proc/{}/status", pid_));
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

}  // namespace sluice::bench
