#pragma once

#include <csignal>
#include <fstream>
#include <memory>

#include "tests/support/command_line.h"

namespace sluice::test {

using Running = std::unique_ptr<Process>;

// Scripts that say when they are up. The second also names a process in its group that ignores
// SIGTERM.
inline constexpr const char* idler = "echo started $$; exec sleep 600";
inline constexpr const char* stubborn_parent =
    "sh -c 'trap \"\" TERM; echo started $$; exec sleep 600' & wait";

// 'S' for sleeping, 'T' for stopped, and so on; 'Z' also if there is no such process.
inline char process_state(int pid) {
  std::ifstream stat("/proc/" + std::to_string(pid) + "/stat");
  std::string line;
  return std::getline(stat, line) ? line.at(line.rfind(')') + 2) : 'Z';
}

inline int parent_of(int pid) {
  std::ifstream stat("/proc/" + std::to_string(pid) + "/stat");
  std::string line;
  std::getline(stat, line);
  return std::stoi(line.substr(line.rfind(')') + 4));
}

inline bool is_dead(int pid) { return process_state(pid) == 'Z'; }
inline int await_start(Process& process) {
  return std::stoi(words(process.await_out("started")).back());
}

class RunCommand : public CommandLine {
 protected:
  RunCommand() { ok("create queue q --quota cpu=4 --preempt LowerPriority"); }

  // As the unit "job", which takes the whole quota.
  Arguments line(const std::string& options, const std::string& script) {
    return server().command(
        words("run --name job -q q -r cpu=4 " + options + " -- sh -c", {script}));
  }
  Running start(const std::string& options, const std::string& script) {
    return std::make_unique<Process>(line(options, script));
  }
  void preempt() const { ok("submit urgent -q q -r cpu=4 --priority 9"); }

  // As a line for a shell.
  std::string quoted(const std::string& options, const std::string& script) {
    std::string text;
    for (const std::string& word : line(options, script)) text += " '" + word + "'";
    return text;
  }

  // A script that goes on until let_go() is called.
  std::string until_let_go() {
    return "until [ -e " + server().directory() / "go" + " ]; do sleep 0.02; done";
  }
  void let_go() { server().directory().write("go", ""); }

  // Takes as long as a lease of that length does, by the server's own clock.
  void outlast(const std::string& lease) const {
    ok("create queue clock --quota cpu=1 -n clock");
    ok("submit tick -q clock -n clock --claimable --max-attempts 1");
    ok("claim tick -n clock --lease " + lease);
    ok("wait tick -n clock --for finished");
  }
};

}  // namespace sluice::test
