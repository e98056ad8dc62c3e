#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "net/loop/loop.h"
#include "net/monitor/backup_figures.h"
#include "net/service/service.h"
#include "storage/offline/backup_series.h"
#include "tools/command/command.h"

namespace sluice {

struct BackupFlags {
  std::string directory;  // Empty for no schedule.
  std::optional<Duration> interval;
  std::optional<std::size_t> keep;
};

std::vector<Option> backup_options(BackupFlags& flags);
// A usage error for options that lack the directory, and for one inside the store's.
Result<> check_backups(const BackupFlags& flags, const std::string& data_directory);

// Makes a backup whenever the newest in the directory is an interval old. It has no state but that
// directory, so a restart does not move the schedule, and nodes that share one take turns.
class BackupSchedule {
 public:
  BackupSchedule(Loop& loop, Executor& executor, service::Service& service,
                 const BackupFlags& flags);

  void start();  // Once the service has been ready.
  const monitor::BackupFigures& figures() const { return figures_; }

 private:
  void look();
  void back_up_if_due();
  void note_success(const storage::SeriesReport& report, Duration took);
  void note_failure(const Error& why);

  Executor& executor_;
  service::Service& service_;
  const BackupFlags& flags_;
  monitor::BackupFigures figures_;
  std::int64_t failures_in_a_row_ = 0;
  Timer timer_;
};

}  // namespace sluice
