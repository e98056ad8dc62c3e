#pragma once

#include <optional>
#include <string>
#include <vector>

#include "net/client/client.h"

namespace sluice::run {

// For a command that was stopped because its unit lost the quota. It is EX_TEMPFAIL.
inline constexpr int exit_interrupted = 75;

struct Plan {
  std::vector<std::string> command;
  Duration lease = std::chrono::seconds(10);
  Duration grace = std::chrono::seconds(30);
  std::optional<Duration> timeout;  // Of each wait for admission.
  bool requeue = false;
  bool quiet = false;
};

// Submits the unit, runs the command while it is admitted, finishes it, and returns the exit code.
// It takes over the process's signals for good. It forks, and returns in each process, which must
// then exit.
Result<int> run_as_unit(client::Client client, const Box<Definition>& unit, const Plan& plan);

}  // namespace sluice::run
