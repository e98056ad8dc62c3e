#include "net/service/memory/expiry.h"

#include <algorithm>
#include <utility>

namespace sluice::service {
namespace {

// So that one read serves the units that finished at about the same time.
constexpr Duration expiry_delay = std::chrono::milliseconds(20);

// Before any time that a client can write, and far from an overflow.
constexpr Timestamp earliest_finish{Duration::min() / 4};

}  // namespace

void Expiry::start() {
  running_ = true;
  oldest_.reset();
  terminating_.clear();
  const Engine& engine = pipeline_.engine();
  if (engine.has_unloaded({})) oldest_ = storage::FinishPlace{earliest_finish};
  engine.scan({Kind::Namespace}, [this](const ObjectPtr& ns) {
    note_namespace(*ns);
    return true;
  });
  plan();
}

void Expiry::stop() {
  running_ = false;
  alarm_.clear();
}

void Expiry::observe(std::span<const Change> changes) {
  if (!running_) return;
  for (const Change& change : changes) {
    const Kind kind = change.key().kind;
    if (kind == Kind::Namespace && change.cause == Cause::DeletionRequested) {
      note_namespace(*change.object);
    }
    if (kind == Kind::Namespace || kind == Kind::Settings) plan();
  }
}

void Expiry::note_namespace(const Object& ns) {
  if (ns.metadata().deletion_time && pipeline_.engine().has_unloaded(ns.key().name)) {
    terminating_.push_back({Kind::Unit, ns.key().name, {}});
  }
}

void Expiry::note_unloaded(const storage::FinishPlace& place) {
  if (oldest_ && *oldest_ <= place) return;
  oldest_ = place;
  plan();
}

void Expiry::plan() {
  if (!running_ || reading_) return;
  const std::optional<Duration> retention = pipeline_.engine().settings().keep_finished;
  // The engine deletes nothing while the disk is behind.
  const Duration least = pipeline_.congested() ? expiry_delay : Duration::zero();
  if (!terminating_.empty()) return alarm_.set_in(least);
  if (!retention || !oldest_) return alarm_.clear();
  const Duration left =
      residency_.clock().left_until(oldest_->time + *retention, alarms_.now(), *retention);
  alarm_.set_in(std::max(left + expiry_delay, least));
}

void Expiry::read() {
  if (pipeline_.congested()) return plan();
  reading_ = true;
  using Next = Result<std::optional<storage::FinishPlace>>;
  if (!terminating_.empty()) {
    const Key from = terminating_.front();
    terminating_.pop_front();
    return residency_.load_page(
        [from](const storage::Store& store) { return finished_in_namespace(store, from); },
        [this](const Next& next) {
          if (next && *next) terminating_.push_back((*next)->unit);
          go_on();
        });
  }
  const Duration retention = pipeline_.engine().settings().keep_finished.value();
  const Timestamp until = residency_.clock().read(alarms_.now(), retention).wall - retention;
  residency_.load_page([from = std::exchange(oldest_, std::nullopt).value(), until](
                           const storage::Store& store) { return finished_by(store, from, until); },
                       [this](const Next& next) {
                         if (next && *next) note_unloaded(**next);
                         go_on();
                       });
}

// Once the deletions of the page before are durable, so that pages do not pile up.
void Expiry::go_on() {
  pipeline_.after_durable([this](const Error*) {
    reading_ = false;
    plan();
  });
}

}  // namespace sluice::service
