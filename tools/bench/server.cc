#include "tools/bench/server.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <fstream>
#include <thread>
#include <utility>

#include "tools/bench/timing.h"

namespace sluice::bench {
namespace {

using namespace std::chrono_literals;

constexpr double patience_seconds = 60;

std::atomic<pid_t> running_server = 0;

void on_interruption(int number) {
  const pid_t pid = running_server;
  std::signal(number, SIG_DFL);
  if (pid > 0) {
    kill(pid, SIGKILL);
  } else {
    raise(number);
  }
}

pid_t spawn_self(std::vector<std::string> words, const std::string& log) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  // The link's target, so that the process has the program's name.
  std::string program(4096, '\0');
  if (readlink("/proc/self/exe", program.data(), program.size() - 1) < 0) return -1;

  const pid_t pid = fork();
  if (pid != 0) return pid;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR),
       STDERR_FILENO);
  execv(program.c_str(), arguments.data());
  _exit(EXIT_FAILURE);
}

std::string last_line_of(const std::string& path) {
  std::ifstream file(path);
  std::string last;
  for (std::string line; std::getline(file, line);) last = line;
  return last;
}

}  // namespace

Result<std::unique_ptr<Server>> Server::start(const std::string& directory,
                                              const std::vector<std::string>& flags) {
  mkdir(directory.c_str(), S_IRWXU);
  std::vector<std::string> words{
      "sluice", "serve", "--data", directory + "/data", "--socket", directory + "/socket"};
  words.insert(words.end(), flags.begin(), flags.end());
  const pid_t pid = spawn_self(std::move(words), directory + "/log");
  if (pid < 0) return fail(Code::Io, "cannot start a process for the server");
  std::unique_ptr<Server> server(new Server(directory, pid));

  for (const Stopwatch waited; waited.seconds() < patience_seconds;
       std::this_thread::sleep_for(5ms)) {
    if (server->connect()) return server;
    siginfo_t ended{};
    waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid != 0) break;
  }
  return fail(Code::Unavailable, "the server did not start: " + last_line_of(directory + "/log"));
}

Server::Server(std::string directory, pid_t pid) : directory_(std::move(directory)), pid_(pid) {
  running_server = pid;
  std::signal(SIGINT, on_interruption);
  std::signal(SIGTERM, on_interruption);
}

Server::~Server() {
  running_server = 0;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Result<client::Client> Server::connect() const {
  return client::Client::connect(
      {.server = "unix:" + directory_ + "/socket", .timeout = 5min, .reconnect = false});
}

double Server::cpu_seconds() const {
  timespec used{};
  if (clockid_t clock{}; clock_getcpuclockid(pid_, &clock) == 0) clock_gettime(clock, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

void Server::await_idle() const {
  constexpr double idle_cpu_seconds = 0.002;
  for (const Stopwatch waited; waited.seconds() < patience_seconds;) {
    const double before = cpu_seconds();
    std::this_thread::sleep_for(200ms);
    if (cpu_seconds() - before < idle_cpu_seconds) return;
  }
}

}  // namespace sluice::bench
