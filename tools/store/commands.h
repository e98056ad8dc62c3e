#pragma once

#include "tools/command/command.h"

// The commands that work on a data directory, by the file that has them.
namespace sluice::store {

// commands.cc
Command command();  // `sluice store`, with all but the last below it.

// inspect.cc
Command inspect_command();
Command usage_command();
Command verify_command();

// dump.cc
Command dump_command();
Command history_command();

// portable.cc
Command export_command();
Command import_command();

// recover.cc
Command restore_command();
Command repair_command();
Command compact_command();

// leave.cc
Command leave_command();

// backup.cc
Command backup_command();
Command live_backup_command();  // `sluice backup`, through a server.

}  // namespace sluice::store
