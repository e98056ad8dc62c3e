#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "net/client/client.h"
#include "tools/bench/harness/scenario.h"

// The loads of Kueue's scalability test, played in real time.
namespace sluice::bench {

// Each queue gets `count` units of each class, one at the end of every interval.
struct UnitClass {
  std::string_view name;
  std::size_t count = 0;
  std::size_t cores = 0;
  std::int32_t priority = 0;
  double run_seconds = 0;
  double interval_seconds = 0;
};

struct KueueLoad {
  // Of each queue.
  static constexpr std::size_t nominal_cores = 20;
  static constexpr std::size_t borrowable_cores = 100;

  std::size_t cohorts = 0;
  std::size_t queues_per_cohort = 0;
  std::array<UnitClass, 3> classes;
  std::size_t speedup = 1;
  std::size_t percent = 100;  // Of each class, only the first so many are played.

  std::size_t queues() const { return cohorts * queues_per_cohort; }
  std::size_t count_of(const UnitClass& type) const { return (type.count * percent + 99) / 100; }
  std::size_t units() const {
    return queues() * (count_of(classes[0]) + count_of(classes[1]) + count_of(classes[2]));
  }
  double scaled(double seconds) const { return seconds / static_cast<double>(speedup); }
};

KueueLoad kueue_large_scale_load();

// In the cohorts "cohort-0", "cohort-1" and so on. The flavor must exist.
Result<> create_kueue_queues(client::Client& client, const KueueLoad& load);
// Fails unless each unit finishes once and no cohort passes its quota.
Result<> play_kueue_load(client::Client& client, const KueueLoad& load, Report& report);

}  // namespace sluice::bench
