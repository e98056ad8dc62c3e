#pragma once

#include "tools/command/command.h"
#include "tools/run/work_slot.h"

namespace sluice::run {

// `sluice work` without a queue: watches for the caller's detached commands, and starts a slot for
// each that is admitted. A waiting one costs nothing. It forks, and returns in each process.
Result<> run_own_commands(WorkPlan plan, std::size_t slots_max, const Invocation& invocation);

}  // namespace sluice::run
