#include "net/service/maintenance.h"

#include <algorithm>
#include <utility>

namespace sluice::service {
namespace {

// From a commit to its mark and its fold. The rest of the promised second is for the work.
constexpr Duration tidy_delay = std::chrono::milliseconds(500);

// What the engine's own work may write during one step of the fold. It leaves the last quarter of
// the limit to requests, so that a long cascade does not shut them out. It always gets half a step,
// so that requests cannot shut it out either.
std::size_t own_bytes_allowed(std::uint64_t unfolded, std::uint64_t unfolded_max) {
  const std::uint64_t own_max = unfolded_max - unfolded_max / 4;
  return std::max(own_max - std::min(own_max, unfolded), storage::Store::fold_bytes_due);
}

}  // namespace

Maintenance::Maintenance(Alarms& alarms, Workers& workers, Pipeline& pipeline,
                         std::uint64_t unfolded_bytes_max, Task on_fold,
                         std::function<void(const Error&)> on_failure)
    : alarms_(alarms),
      workers_(workers),
      pipeline_(pipeline),
      unfolded_bytes_max_(unfolded_bytes_max),
      on_fold_(std::move(on_fold)),
      on_failure_(std::move(on_failure)),
      tidy_alarm_(alarms, [this] { tidy(); }),
      trim_alarm_(alarms, [this] { work(); }) {}

void Maintenance::start() {
  running_ = true;
  note_commit();  // The last run may have ended before its own were tidied.
}

void Maintenance::stop() {
  running_ = false;
  tidy_alarm_.clear();
  trim_alarm_.clear();
  pipeline_.hold_back(false);
  pipeline_.limit_own_bytes(Pipeline::unlimited);
}

void Maintenance::note_commit() {
  if (running_ && !tidy_alarm_.is_set()) tidy_alarm_.set_in(tidy_delay);
  work();
}

void Maintenance::tidy() {
  // Between commits, so that no long trim can make it late.
  workers_.run<void>(
      Lane::Commit, [store = workers_.store()] { return store->write_high_water_mark(); },
      [this](const Result<>& result) {
        if (!result) on_failure_(result.error());
      });
  fold_all_ = true;
  work();
}

void Maintenance::work() {
  if (!running_) return;
  storage::Store* const store = workers_.store();
  const std::uint64_t unfolded = store->unfolded_bytes();
  pipeline_.hold_back(unfolded > unfolded_bytes_max_);
  if (working_) return;
  pipeline_.limit_own_bytes(own_bytes_allowed(unfolded, unfolded_bytes_max_));

  const Now now = alarms_.now();
  const std::optional<Timestamp> trim_due = store->trim_due();
  const bool fold =
      unfolded > (std::exchange(fold_all_, false) ? 0 : storage::Store::fold_bytes_due);
  const bool trim = trim_due && *trim_due <= now.wall;
  if (!fold && unfolded > 0 && !tidy_alarm_.is_set()) tidy_alarm_.set_in(tidy_delay);
  if (!fold && !trim && store->is_scrubbed()) {
    // While commits flow, the tidy alarm looks often enough.
    if (trim_due && !tidy_alarm_.is_set()) trim_alarm_.set_in(*trim_due - now.wall);
    return;
  }

  working_ = true;
  workers_.run<void>(
      Lane::Maintenance,
      [=]() -> Result<> {
        if (fold) SLUICE_TRY(store->fold());
        if (trim) SLUICE_TRY(store->trim(now.wall));
        return fold || trim ? Result<>() : store->scrub();
      },
      [this](const Result<>& result) { finished(result); });
}

void Maintenance::finished(const Result<>& result) {
  working_ = false;
  if (!result) return on_failure_(result.error());
  if (running_) on_fold_();
  work();
}

}  // namespace sluice::service
