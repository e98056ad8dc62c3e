#include "tools/store/commands.h"

namespace sluice::store {

Command command() {
  return {.name = "store",
          .summary = "Inspect, back up or recover a data directory, without a server",
          .details =
              "The commands that only read change no byte of the directory, and are safe beside a "
              "running server. They also read a backup.",
          .example = "sluice store inspect --data /var/lib/sluice",
          .subcommands = {inspect_command(), dump_command(), history_command(), usage_command(),
                          verify_command(), backup_command(), restore_command(), repair_command(),
                          export_command(), import_command(), compact_command()}};
}

}  // namespace sluice::store
