// Preloaded into a server, this adds to its wall clock and its monotonic clock the two counts of
// seconds in the file $CLOCK_SHIFTS, as they change. libfaketime deadlocks with jemalloc.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

namespace {

// Null for the calls that come before this library is initialised.
const volatile std::time_t* const shifts = [] {
  const int file = open(secure_getenv("CLOCK_SHIFTS"), O_RDONLY | O_CLOEXEC);
  void* const mapped = mmap(nullptr, 2 * sizeof(std::time_t), PROT_READ, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) std::abort();
  close(file);
  return static_cast<const std::time_t*>(mapped);
}();

}  // namespace

extern "C" int clock_gettime(clockid_t clock_id, timespec* tp) noexcept {
  const long result = syscall(SYS_clock_gettime, clock_id, tp);
  if (result != 0 || shifts == nullptr) return static_cast<int>(result);
  if (clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE) tp->tv_sec += shifts[0];
  if (clock_id == CLOCK_MONOTONIC || clock_id == CLOCK_MONOTONIC_COARSE) tp->tv_sec += shifts[1];
  return 0;
}
