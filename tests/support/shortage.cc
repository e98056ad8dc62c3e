#include "tests/support/shortage.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <utility>

#include "tests/support/system_call.h"

namespace sluice::test {

rlim_t limit_resource(Server& server, decltype(RLIMIT_NOFILE) resource, rlim_t value) {
  rlimit limit{};
  checked(prlimit(server.process().pid(), resource, nullptr, &limit), "prlimit");
  const rlim_t before = std::exchange(limit.rlim_cur, value);
  checked(prlimit(server.process().pid(), resource, &limit, nullptr), "prlimit");
  return before;
}

StallingDisk::StallingDisk()
    : gate_(checked(open(gate_path_.c_str(), O_RDONLY | O_CLOEXEC), "open")) {}

StallingDisk::~StallingDisk() { close(gate_); }

Arguments StallingDisk::launcher() const {
  return {"env", "LD_PRELOAD=" STALLING_DISK_LIBRARY, "DISK_GATE=" + gate_path_};
}

void StallingDisk::stall() const { checked(flock(gate_, LOCK_EX), "flock"); }
void StallingDisk::resume() const { checked(flock(gate_, LOCK_UN), "flock"); }

}  // namespace sluice::test
