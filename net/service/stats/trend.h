#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "engine/explain/overview.h"
#include "engine/model/change.h"

namespace sluice::service {

struct Sample {
  Timestamp time;            // The start of its period.
  std::int64_t backlog = 0;  // At the end.
  std::int64_t admissions = 0;
};

// The backlog and the admissions of the last hour, by namespace, in memory only. It adds up changes
// instead of sampling, so an idle server has no timer for it.
class Trend {
 public:
  static constexpr std::chrono::seconds period{10};

  void start(Instant now);  // Forgets all before.
  void count(std::span<const Change> changes, Instant now);

  // Oldest first, and at least one. `backlog` is that of the query's namespaces now.
  std::vector<Sample> samples(const OverviewQuery& query, std::int64_t backlog, Now now) const;

 private:
  static constexpr std::int64_t periods_kept = std::chrono::hours(1) / period;

  struct Tally {
    std::int64_t period = 0;  // Counted from the start.
    std::int64_t growth = 0;  // Of the backlog.
    std::int64_t admissions = 0;
  };

  void forget_before(std::int64_t oldest);

  Instant started_;
  std::int64_t last_period_ = 0;
  std::map<Text, std::deque<Tally>> tallies_;
};

// What the web page shows.
struct Dashboard {
  Timestamp time;
  Overview overview;
  std::vector<Sample> samples;
};

}  // namespace sluice::service
