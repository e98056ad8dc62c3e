#include "storage/snapshot_usage.h"
#include "tools/cli/names.h"
#include "tools/cli/usage_report.h"
#include "tools/store/commands.h"
#include "tools/store/support.h"

namespace sluice::store {

Command usage_command() {
  auto data = std::make_shared<std::string>();
  Command command = cli::usage_command_on([data](const UsageQuery& query, const Invocation&) {
    return open_to_read(*data).and_then([&](storage::ReadOnlyStore store) {
      if (!store.backup) return report_usage(store.snapshot, query, cli::wall_time());
      // A backup cannot tell how long its units kept running, so its last change counts as now.
      Result<UsageReport> usage = report_usage(store.snapshot, query, Timestamp{});
      if (!usage && usage.error().field == "since") {
        usage.error().message = "must not be after the backup's last change";
      }
      return usage;
    });
  });
  command.example = "sluice store usage --data /var/lib/sluice --since 30d -o csv";
  command.options.insert(command.options.begin(), data_option(*data));
  return command;
}

}  // namespace sluice::store
