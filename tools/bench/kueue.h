#pragma once

#include "tools/command/command.h"

// The two loads of Kueue's scalability test, played in real time.
namespace sluice::bench {

Command kueue_baseline_command();
Command kueue_large_scale_command();

}  // namespace sluice::bench
