#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/time.h"
#include "net/address/steady_now.h"

// Thin wrappers for the operating system.
namespace sluice::run {

tl::unexpected<Error> system_failure(std::string_view what);  // With errno's text.

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// One descriptor that is readable when any of several is. One that is closed drops out.
class Selector {
 public:
  static Result<Selector> create();

  Result<> add(int descriptor) const;
  int descriptor() const { return descriptor_.number(); }

 private:
  Descriptor descriptor_;
};

// Names one process for good, even when its pid has become another's.
class ProcessHandle {
 public:
  explicit ProcessHandle(pid_t pid);

  pid_t pid() const { return pid_; }
  bool signal(int number) const;  // False, with errno set, if it is gone or out of reach.
  bool exists() const;            // It has not been reaped, so the pid is still its own.

 private:
  pid_t pid_;
  Descriptor descriptor_;
};

struct Signal {
  int number = 0;
  bool from_terminal = false;
};

// Blocks SIGCHLD and the signals that are passed on to a command, for the rest of the process's
// life, and reads them from a descriptor. One that is ignored, as under nohup, stays so.
class Signals {
 public:
  static Result<Signals> block();

  int descriptor() const { return descriptor_.number(); }
  std::optional<Signal> take() const;  // Empty if none is pending.
  // For a child before exec: the state that a shell would have given it.
  void restore() const;

 private:
  Descriptor descriptor_;
  sigset_t original_mask_{};
};

// Whether the signal is how people ask a program to end.
bool asks_to_end(int signal);

// Of a process that has ended, as a shell gives it: 128 plus the number of a signal that ended it.
int exit_code_of(int wait_status);

// Replaces this process's name and command line, so that `pkill sluice` and `pkill -f` miss it.
void rename_process(const std::string& name);

// Lets go of the standard streams and all else that was inherited across exec, so that nobody waits
// for the end of a pipe, or for a lock, on account of this process.
void close_inherited_files();

// All of a small file, as those of /proc are. Empty if it cannot be read.
std::string read_small_file(const std::string& path);
// The entries of a directory of /proc that are numbers.
std::vector<int> numbered_entries(const std::string& directory);

}  // namespace sluice::run
