#pragma once

#include <functional>
#include <map>
#include <span>

#include "storage/offline/progress.h"
#include "tools/replay/rules.h"

namespace sluice::replay {

// What became of a job. A preempted one starts again from the beginning.
struct Played {
  Key queue;
  Timestamp arrival;
  Timestamp start;  // Of its last run.
  Timestamp end;
  Amounts charge;                // Of that run.
  std::map<Text, double> usage;  // Amounts times seconds, in all of its runs.
  std::size_t preemptions = 0;
  bool is_cut_short = false;  // Its lost runs left too little of its time limit.
};

// Plays the jobs, which are in the order of their arrival, through an engine in virtual time. It
// calls `on_end` for each, or else counts it in the result.
Result<LeftOut> play(const Rules& rules, std::span<const Job> jobs,
                     const std::function<void(const Played&)>& on_end,
                     const storage::Progress& progress);

}  // namespace sluice::replay
