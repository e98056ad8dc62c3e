#pragma once

#include "tools/command/command.h"

// Scenarios in which many subscribers follow the lifecycles.
namespace sluice::bench {

Command fan_out_command();
Command queue_subscribers_command();

}  // namespace sluice::bench
