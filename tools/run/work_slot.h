#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

#include "net/client/client.h"
#include "tools/run/system.h"

namespace sluice::run {

struct WorkPlan {
  Key source;  // A local queue, or one detached command.
  std::vector<std::string> command;
  Duration lease = std::chrono::seconds(30);
  Duration grace = std::chrono::seconds(30);
  bool quiet = false;
};

// What `sluice work` tells its slots: to claim no more, and to stop their commands too.
inline constexpr int drain_signal = SIGTERM;
inline constexpr int stop_signal = SIGUSR1;

// One of the processes of `sluice work`: runs the command for one unit after another, until it is
// told to drain or `parent` has died. An error is one that no further try would cure. For a
// detached command it makes one attempt.
Result<> work_in_slot(client::Client client, const Signals& signals, pid_t parent,
                      const WorkPlan& plan);

// Returns the slot's pid; or, in the slot, zero.
Result<pid_t> fork_slot();

}  // namespace sluice::run
