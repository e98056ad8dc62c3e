#include "tools/replay/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/model/syntax.h"
#include "tools/command/output.h"
#include "tools/replay/player.h"

namespace sluice::replay {
namespace {

// Shorter runs count as this long, or they would decide the mean slowdown alone.
constexpr double run_seconds_min = 10;
constexpr std::size_t reasons_named_max = 5;

double in_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

class Tally {
 public:
  void add(const Played& job) {
    waits_.push_back(in_seconds(job.start - job.arrival));
    const double run = std::max(in_seconds(job.end - job.start), run_seconds_min);
    slowdowns_ += std::max(1.0, in_seconds(job.end - job.arrival) / run);
    for (const auto& [resource, used] : job.usage) usage_[resource] += used;
    preemptions_ += job.preemptions;
  }

  // Requires a job.
  Figures figures(const Rules& rules, Duration span) {
    std::ranges::sort(waits_);
    const auto count = static_cast<double>(waits_.size());
    Figures all{.jobs = waits_.size(),
                .mean_wait = std::accumulate(waits_.begin(), waits_.end(), 0.0) / count,
                .p95_wait = waits_[(waits_.size() * 95 + 99) / 100 - 1],
                .longest_wait = waits_.back(),
                .mean_slowdown = slowdowns_ / count,
                .preemptions = preemptions_};
    for (const auto& [resource, used] : usage_) {
      const double offered = static_cast<double>(rules.quota.at(resource)) * in_seconds(span);
      if (offered > 0) all.utilisation[resource] = used / offered;
    }
    return all;
  }

 private:
  std::vector<double> waits_;
  double slowdowns_ = 0;
  std::map<Text, double> usage_;
  std::size_t preemptions_ = 0;
};

std::size_t size_of(const Played& job, const Rules& yardstick) {
  const auto has_it = [&](const SizeRange& range) {
    return std::ranges::all_of(job.charge, [&](const ResourceAmount& own) {
      const auto quota = yardstick.quota.find(own.name);
      return quota == yardstick.quota.end() || Int128{own.amount} * range.parts <= quota->second;
    });
  };
  return std::ranges::find_if(size_ranges, has_it) - size_ranges.begin();
}

tl::unexpected<Error> nothing_ran(const Replay& replay) {
  std::vector<std::string> reasons;
  for (const auto& [why, count] : replay.left_out) {
    if (reasons.size() < reasons_named_max) reasons.push_back(fmt::format("{} ({})", why, count));
  }
  return fail(Code::Invalid, reasons.empty()
                                 ? "the workload has no jobs"
                                 : fmt::format("under {}, every job is left out: {}",
                                               printable(replay.file), join(reasons, "; ")));
}

}  // namespace

Result<Replay> replay_under(const Rules& rules, const Rules& yardstick, const Workload& workload,
                            const storage::Progress& progress) {
  Replay replay;
  replay.file = rules.name;
  replay.left_out = workload.left_out;
  Tally all;
  std::map<Key, Tally> by_queue;
  std::map<std::size_t, Tally> by_size;
  Timestamp first = Timestamp::max();
  Timestamp last;
  const auto count_in = [&](const Played& job) {
    for (Tally* tally : {&all, &by_queue[job.queue], &by_size[size_of(job, yardstick)]}) {
      tally->add(job);
    }
    first = std::min(first, job.arrival);
    last = job.end;
    if (job.is_cut_short) ++replay.cut_short;
  };
  const Result<LeftOut> left_out = play(rules, workload.jobs, count_in, progress);
  SLUICE_TRY(left_out);
  for (const auto& [why, count] : *left_out) replay.left_out[why] += count;
  if (by_queue.empty()) return nothing_ran(replay);

  replay.all = all.figures(rules, last - first);
  for (auto& [queue, tally] : by_queue) replay.by_queue[queue] = tally.figures(rules, last - first);
  for (auto& [size, tally] : by_size) replay.by_size[size] = tally.figures(rules, last - first);
  return replay;
}

std::string format_wait(double seconds) {
  if (seconds < 60) return fmt::format("{:.3g}s", seconds);
  if (seconds < 3600) return fmt::format("{:.1f}m", seconds / 60);
  return fmt::format("{:.{}f}h", seconds / 3600, seconds < 36'000 ? 2 : 1);
}

}  // namespace sluice::replay
