#pragma once

#include "engine/model/error.h"
#include "engine/model/time.h"

// All the processes below this one, whatever their groups and sessions. No other is ever signalled.
namespace sluice::run {

// How often to kill again, since not every end of a descendant brings a SIGCHLD.
inline constexpr Duration kill_interval = std::chrono::milliseconds(20);

// Makes orphans this process's children, so that none escapes: when it has no child left, it has no
// descendant. Fails if the system would not let it find them.
Result<> adopt_orphans();

// One pass, which may miss what is forked meanwhile.
void signal_descendants(int number);
// Likewise one pass. Repeat it until no child is left.
void kill_descendants();

// SIGTERM for each that exists at one moment, also if it is stopped. What they start in response,
// to save their work, gets none.
void terminate_descendants();

}  // namespace sluice::run
