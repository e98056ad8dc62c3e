#pragma once

#include "tools/command/command.h"

// Scenarios that do the same work in a small store and in a large one, and compare the cost.
namespace sluice::bench {

Command backlog_command();
Command preemption_command();

}  // namespace sluice::bench
