#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/labels.h"
#include "tools/run/system.h"

// The guardian is the parent of one command, and adopts its orphans. It kills them all if its own
// parent dies or is stuck past a deadline, and exits 0 when the last has gone. ProcessTree starts
// it, and exchanges the messages below with it over a socket.
namespace sluice::run {

// What a command inherits in place of this process's.
struct Surroundings {
  std::string directory;
  mode_t umask = 0;
  std::vector<std::string> variables;  // NAME=VALUE
};

struct Launch {
  std::vector<std::string> command;
  Labels environment;  // On top of what it inherits.
  Duration grace{};    // From SIGTERM to SIGKILL.
  // Descriptors for its stdin, stdout and stderr, in place of this process's.
  std::optional<int> input;
  std::optional<int> output;
  std::optional<int> errors;
  std::optional<Surroundings> surroundings;
};

struct Instruction {
  enum class Kind : std::uint8_t { Signal, Terminate, Kill, MoveDeadline };

  Kind kind = Kind::Signal;
  int signal = 0;
  Instant deadline;
};

// Each replaces the one before.
struct Report {
  pid_t command = 0;
  int stopped_by = 0;  // The signal, if this reports that the command has stopped.
  int continues = 0;   // How many instructions for SIGCONT had been carried out by then.
  std::optional<int> exit_code;
  bool interrupted = false;  // The command was still running when it was terminated or killed.
  bool expired = false;      // The deadline has passed.
};

// For a process that has just been forked.
[[noreturn]] void become_guardian(int socket, Launch launch, const Signals& signals,
                                  Instant deadline);

}  // namespace sluice::run
