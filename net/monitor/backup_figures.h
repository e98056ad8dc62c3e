#pragma once

#include <cstdint>
#include <optional>

#include "engine/model/time.h"

namespace sluice::monitor {

// How the scheduled backups stand.
struct BackupFigures {
  std::optional<Duration> interval;  // Empty if there is no schedule.
  bool has_looked = false;           // At the backups that are there.
  std::optional<Timestamp> newest;   // When the newest good one was begun.
  std::uint64_t failures = 0;
};

}  // namespace sluice::monitor
