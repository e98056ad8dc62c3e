#include "tools/bench/scenarios/kueue_play.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace sluice::bench {
namespace {

tl::unexpected<Error> wrong_run(std::size_t index, std::string_view what) {
  return fail(Code::Invalid, fmt::format("the run is wrong: unit {} {}", index, what));
}

}  // namespace

KueuePlay::KueuePlay(const KueueLoad& load) : load_(load), cohort_cores_(load.cohorts) {
  for (const UnitClass& type : load.classes) {
    for (std::size_t turn = 1; turn <= load.count_of(type); ++turn) {
      const double due = load.scaled(static_cast<double>(turn) * type.interval_seconds);
      for (std::size_t queue = 0; queue < load.queues(); ++queue) {
        units_.push_back({&type, queue, due});
      }
    }
  }
  std::ranges::stable_sort(units_, {}, &Unit::due);
  clock_ = {};
}

std::vector<KueuePlay::Request> KueuePlay::take_due() {
  const double now = clock_.seconds();
  for (; !ends_.empty() && ends_.top().due <= now; ends_.pop()) {
    const RunEnd& end = ends_.top();
    if (units_[end.index].running_epoch == end.epoch) stop(end.index, Request::Type::Finish);
  }
  for (; submitted_ < units_.size() && units_[submitted_].due <= now; ++submitted_) {
    due_.push_back({Request::Type::Submit, submitted_});
  }
  return std::exchange(due_, {});
}

std::optional<Duration> KueuePlay::time_until_due() const {
  const double next = std::min(ends_.empty() ? HUGE_VAL : ends_.top().due,
                               submitted_ < units_.size() ? units_[submitted_].due : HUGE_VAL);
  if (std::isinf(next)) return std::nullopt;
  return std::chrono::ceil<Duration>(std::chrono::duration<double>(next - clock_.seconds()));
}

void KueuePlay::stop(std::size_t index, Request::Type how) {
  due_.push_back({how, index, std::exchange(units_[index].running_epoch, {})});
}

Result<> KueuePlay::follow(std::size_t index, Cause cause, Revision revision) {
  if (index >= submitted_) return wrong_run(index, "was never submitted");
  if (cause == Cause::Admitted) return reserve(index, revision);
  if (cause == Cause::Released || cause == Cause::Finished) {
    return give_back(index, cause == Cause::Finished);
  }
  if (cause != Cause::Preempted) return {};
  ++preemptions_;
  // Otherwise its finish is on the way.
  if (units_[index].running_epoch != Revision{}) stop(index, Request::Type::Release);
  return {};
}

Result<> KueuePlay::reserve(std::size_t index, Revision revision) {
  Unit& unit = units_[index];
  if (unit.reserved_since || unit.finished) return wrong_run(index, "was admitted twice");
  std::size_t& used = cohort_cores_[unit.queue / load_.queues_per_cohort];
  used += unit.type->cores;
  if (used > load_.queues_per_cohort * KueueLoad::nominal_cores) {
    return wrong_run(index, "passed its cohort's quota");
  }
  const double now = clock_.seconds();
  unit.reserved_since = now;
  if (!unit.first_admitted) unit.first_admitted = now;
  unit.running_epoch = revision;
  ends_.push({now + load_.scaled(unit.type->run_seconds), index, revision});
  return {};
}

Result<> KueuePlay::give_back(std::size_t index, bool finished) {
  Unit& unit = units_[index];
  if (!unit.reserved_since) return wrong_run(index, "ended a run that had not begun");
  cohort_cores_[unit.queue / load_.queues_per_cohort] -= unit.type->cores;
  reserved_core_seconds_ +=
      (clock_.seconds() - *unit.reserved_since) * static_cast<double>(unit.type->cores);
  unit.reserved_since.reset();
  unit.finished = finished;
  if (finished) ++finished_;
  return {};
}

void KueuePlay::report_to(Report& report) const {
  const double wall_seconds = clock_.seconds();
  const auto cores = static_cast<double>(load_.queues() * KueueLoad::nominal_cores);
  double work = 0;
  for (const Unit& unit : units_) {
    work += load_.scaled(unit.type->run_seconds) * static_cast<double>(unit.type->cores);
  }
  report.count("units", "units, each finished once", static_cast<double>(units_.size()));
  report.seconds("wall", "wall time", wall_seconds);
  report.seconds("quotaBound", "the quota alone needs", work / cores);
  report.percent("utilisation", "quota reserved", reserved_core_seconds_ / cores / wall_seconds);
  report.percent("useful", "quota in runs that finished", work / cores / wall_seconds);
  report.count("preemptions", "preemptions", static_cast<double>(preemptions_));
  for (const UnitClass& type : load_.classes) {
    double waited = 0;
    for (const Unit& unit : units_) {
      if (unit.type == &type) waited += unit.first_admitted.value_or(unit.due) - unit.due;
    }
    report.seconds(fmt::format("{}MeanWait", type.name),
                   fmt::format("mean wait for first admission, {}", type.name),
                   waited / static_cast<double>(load_.count_of(type) * load_.queues()));
  }
}

}  // namespace sluice::bench
