#include "tools/store/commands.h"

#include <sys/stat.h>

#include "net/loop/descriptors.h"

namespace sluice::store {

Command command() {
  Command store{
      .name = "store",
      .summary = "Inspect, back up or recover a data directory, without a server",
      .details =
          "The commands that only read change no byte of the directory, and are safe beside a "
          "running server. They also read a backup.",
      .example = "sluice store inspect --data /var/lib/sluice",
      .subcommands = {inspect_command(), dump_command(), history_command(), usage_command(),
                      verify_command(), backup_command(), restore_command(), repair_command(),
                      export_command(), import_command(), compact_command(), leave_command()}};
  for (Command& each : store.subcommands) {
    each.run = [run = std::move(each.run)](Invocation& invocation) {
      allow_all_descriptors();  // A reader holds every file of the store open.
      umask(S_IRWXG | S_IRWXO);
      return run(invocation);
    };
  }
  return store;
}

}  // namespace sluice::store
