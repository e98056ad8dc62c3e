#pragma once

#include "tools/command/command.h"

// The commands that work on a data directory. Each is in the file of its name.
namespace sluice::store {

Command command();              // `sluice store`.
Command live_backup_command();  // `sluice backup`, which asks a server.

// The subcommands of `sluice store`.
Command backup_command();
Command compact_command();
Command dump_command();
Command export_command();
Command history_command();
Command import_command();
Command inspect_command();
Command leave_command();
Command repair_command();
Command restore_command();
Command usage_command();
Command verify_command();

}  // namespace sluice::store
