#pragma once

#include <sys/types.h>

#include "tools/run/system.h"

namespace sluice::run {

// A process in a session of its own. It kills a process group if this process dies, or is stopped
// or stuck past a deadline: the two cases in which this one cannot.
class Guardian {
 public:
  Guardian() = default;
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  ~Guardian();  // Ends the guardian, and spares the group.

  Result<> start();
  // Replaces the earlier order. A child may call it between fork and exec.
  void guard(pid_t group, Instant deadline) const;
  void note_reaped(pid_t child);  // After that, its pid may be another process's.

 private:
  pid_t pid_ = 0;
  Descriptor orders_;
};

}  // namespace sluice::run
