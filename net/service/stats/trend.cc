#include "net/service/stats/trend.h"

#include <algorithm>

#include "engine/books/unit_state.h"

namespace sluice::service {

void Trend::start(Instant now) {
  started_ = now;
  last_period_ = 0;
  tallies_.clear();
}

void Trend::count(std::span<const Change> changes, Instant now) {
  const std::int64_t current = (now - started_) / period;
  if (std::exchange(last_period_, current) != current) forget_before(current - periods_kept);
  for (const Change& change : changes) {
    if (change.key().kind != Kind::Unit) continue;
    const bool was_queued = change.previous && is_queued(*change.previous);
    const bool stays = change.type != ChangeType::Deleted && is_queued(*change.object);
    const bool admits = change.cause == Cause::Admitted;
    if (was_queued == stays && !admits) continue;

    std::deque<Tally>& tallies = tallies_[change.key().ns];
    if (tallies.empty() || tallies.back().period != current) tallies.push_back({current});
    tallies.back().growth += int{stays} - int{was_queued};
    tallies.back().admissions += int{admits};
  }
}

void Trend::forget_before(std::int64_t oldest) {
  for (auto& [ns, tallies] : tallies_) {
    while (!tallies.empty() && tallies.front().period < oldest) tallies.pop_front();
  }
  std::erase_if(tallies_, [](const auto& entry) { return entry.second.empty(); });
}

std::vector<Sample> Trend::samples(const OverviewQuery& query, std::int64_t backlog,
                                   Now now) const {
  const std::int64_t current = (now.steady - started_) / period;
  const std::int64_t first = std::max<std::int64_t>(0, current + 1 - periods_kept);
  std::vector<Tally> sums(current + 1 - first);
  for (const auto& [ns, tallies] : tallies_) {
    if (!query.covers(ns)) continue;
    for (const Tally& tally : tallies) {
      if (tally.period < first) continue;
      sums[tally.period - first].growth += tally.growth;
      sums[tally.period - first].admissions += tally.admissions;
    }
  }
  const Timestamp start = now.wall - (now.steady - started_);
  std::vector<Sample> found(sums.size());
  for (std::int64_t index = current - first; index >= 0; --index) {
    found[index] = {start + (first + index) * period, backlog, sums[index].admissions};
    backlog -= sums[index].growth;
  }
  return found;
}

}  // namespace sluice::service
