#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "storage/offline/progress.h"
#include "tools/replay/rules.h"

namespace sluice::replay {

// Of one or more jobs.
struct Figures {
  std::size_t jobs = 0;
  double mean_wait = 0;  // The three waits are in seconds.
  double p95_wait = 0;
  double longest_wait = 0;
  double mean_slowdown = 0;
  // The part of all quota that they used, from the replay's first arrival to its last end.
  std::map<Text, double> utilisation;
  std::size_t preemptions = 0;
};

// A job's size is the largest part that it takes of any resource's quota.
struct SizeRange {
  std::string_view name;
  int parts = 0;  // It takes at most one of so many. Zero in the last range, which has the rest.
};
inline constexpr std::array<SizeRange, 4> size_ranges{
    {{"up to 1/16", 16}, {"up to 1/4", 4}, {"up to 1/2", 2}, {"over 1/2", 0}}};

struct Replay {
  std::string file;
  Figures all;
  std::map<Key, Figures> by_queue;
  std::map<std::size_t, Figures> by_size;  // By the place in size_ranges.
  LeftOut left_out;
  std::size_t cut_short = 0;
};

// Sizes are parts of the quota of `yardstick`, so that a job has the same one under all rules. It
// is an error if all jobs are left out.
Result<Replay> replay_under(const Rules& rules, const Rules& yardstick, const Workload& workload,
                            const storage::Progress& progress);

std::string format_wait(double seconds);  // "40s", "12.5m", "1.59h", "478.7h"

}  // namespace sluice::replay
