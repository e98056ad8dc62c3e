// Preloaded into a server, this holds up every sync for as long as another process has the file
// $DISK_GATE locked, and says so on stderr.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace {

int sync_behind_gate(long call, int descriptor) {
  const int gate = open(secure_getenv("DISK_GATE"), O_RDONLY | O_CLOEXEC);
  if (gate >= 0) {
    if (flock(gate, LOCK_SH | LOCK_NB) != 0) {
      std::fputs("the disk has stalled\n", stderr);
      flock(gate, LOCK_SH);
    }
    close(gate);
  }
  return static_cast<int>(syscall(call, descriptor));
}

}  // namespace

extern "C" int fsync(int fd) { return sync_behind_gate(SYS_fsync, fd); }
extern "C" int fdatasync(int fildes) { return sync_behind_gate(SYS_fdatasync, fildes); }
