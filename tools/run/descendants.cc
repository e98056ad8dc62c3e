#include "tools/run/descendants.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <functional>
#include <sstream>
#include <thread>

#include "tools/run/system.h"

namespace sluice::run {
namespace {

// A process that is waiting for a disk, or in vfork, does not stop until that is over.
constexpr int freeze_passes_max = 100;
constexpr Duration freeze_pause = std::chrono::milliseconds(1);

struct Stat {
  char state = '?';  // As `ps` shows it.
  pid_t parent = 0;
};

Stat stat_of(pid_t pid) {
  const std::string line = read_small_file(fmt::format("/proc/{}/stat", pid));
  Stat stat;
  // The name comes before these, and may hold anything.
  std::istringstream(line.substr(line.rfind(')') + 1)) >> stat.state >> stat.parent;
  return stat;
}

std::string children_file(pid_t pid, pid_t thread) {
  return fmt::format("/proc/{}/task/{}/children", pid, thread);
}

std::vector<pid_t> children_of(pid_t pid) {
  std::vector<pid_t> children;
  for (const pid_t thread : numbered_entries(fmt::format("/proc/{}/task", pid))) {
    std::istringstream list(read_small_file(children_file(pid, thread)));
    for (pid_t child = 0; list >> child;) children.push_back(child);
  }
  return children;
}

enum class First : std::uint8_t { Parents, Children };
using Visit = std::function<void(const ProcessHandle&)>;

void walk(const ProcessHandle& parent, First first, const Visit& visit) {
  for (const pid_t pid : children_of(parent.pid())) {
    // Our own children keep their pids until we reap them. Any other pid may have been reused since
    // it was listed, so the handle is opened first, and the relation is checked after.
    const ProcessHandle child(pid);
    if (parent.pid() != getpid() && (stat_of(pid).parent != parent.pid() || !parent.exists())) {
      continue;
    }
    if (first == First::Parents) visit(child);
    walk(child, first, visit);
    if (first == First::Children) visit(child);
  }
}

void for_each_descendant(First first, const Visit& visit) {
  walk(ProcessHandle(getpid()), first, visit);
}

void freeze_descendants() {
  for (int pass = 0; pass < freeze_passes_max; ++pass) {
    bool still = true;
    for_each_descendant(First::Parents, [&](const ProcessHandle& process) {
      const char state = stat_of(process.pid()).state;
      if (state != 'T' && state != 't' && process.signal(SIGSTOP) && state != 'Z') still = false;
    });
    if (still) return;
    std::this_thread::sleep_for(freeze_pause);
  }
}

}  // namespace

Result<> adopt_orphans() {
  const pid_t self = getpid();
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return system_failure("become a subreaper");
  if (!ProcessHandle(self).exists()) {
    return fail(Code::Io, "cannot signal processes: pidfd_open is missing or forbidden");
  }
  if (!read_small_file("/proc/self/stat").starts_with(fmt::format("{} ", self))) {
    return fail(Code::Io, "cannot find processes: /proc is not mounted for this PID namespace");
  }
  const std::string children = children_file(self, self);
  if (access(children.c_str(), R_OK) != 0) return system_failure("read " + children);
  return {};
}

// Children first, so that none moves to another parent before it has been found.
void signal_descendants(int number) {
  for_each_descendant(First::Children,
                      [number](const ProcessHandle& process) { process.signal(number); });
}

// Parents first, so that none goes on to its next step because a child has died.
void kill_descendants() {
  for_each_descendant(First::Parents,
                      [](const ProcessHandle& process) { process.signal(SIGKILL); });
}

void terminate_descendants() {
  freeze_descendants();
  signal_descendants(SIGTERM);
  signal_descendants(SIGCONT);
}

}  // namespace sluice::run
