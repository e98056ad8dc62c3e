#include "tests/support/shortage.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace sluice::test {
namespace {

int or_throw(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

}  // namespace

rlim_t limit_resource(Server& server, decltype(RLIMIT_NOFILE) resource, rlim_t value) {
  rlimit limit{};
  or_throw(prlimit(server.process().pid(), resource, nullptr, &limit), "prlimit");
  const rlim_t before = std::exchange(limit.rlim_cur, value);
  or_throw(prlimit(server.process().pid(), resource, &limit, nullptr), "prlimit");
  return before;
}

StallingDisk::StallingDisk()
    : gate_(or_throw(open(gate_path_.c_str(), O_RDONLY | O_CLOEXEC), "open")) {}

StallingDisk::~StallingDisk() { close(gate_); }

Arguments StallingDisk::launcher() const {
  return {"env", "LD_PRELOAD=" STALLING_DISK_LIBRARY, "DISK_GATE=" + gate_path_};
}

void StallingDisk::stall() const { or_throw(flock(gate_, LOCK_EX), "flock"); }
void StallingDisk::resume() const { or_throw(flock(gate_, LOCK_UN), "flock"); }

}  // namespace sluice::test
