#include "tools/run/held_unit.h"

#include <algorithm>

#include "tools/cli/columns.h"
#include "tools/run/system.h"

namespace sluice::run {
namespace {

constexpr Duration retry_interval = std::chrono::milliseconds(50);

// A snapshot may pass over the end of a worker's claim.
bool is_claimed_anew(const Object& known, const Object& newer) {
  const auto& was = known.status_as<UnitStatus>();
  return !was.claim->from_submission && newer.status_as<UnitStatus>().epoch != was.epoch;
}

}  // namespace

HeldUnit::HeldUnit(client::Client& client, const api::OperationReceipt& receipt, Duration lease,
                   Instant submitted)
    : client_(client),
      unit_(receipt.object),
      lease_(client, {.unit = receipt.key, .epoch = receipt.epoch, .attach = true}, lease,
             submitted) {}

HeldUnit::~HeldUnit() {
  if (watch_) client_.cancel(*watch_);
}

void HeldUnit::poll(Instant latest, int descriptor) {
  if (follow_at_ && steady_now() >= *follow_at_) follow();
  lease_.poll(std::min(latest, follow_at_.value_or(latest)), descriptor);
  if (!loss_ && lease_.loss()) loss_ = to_string(*lease_.loss());
}

Operation HeldUnit::fenced(Action action) const {
  return {unit_->key(),
          std::move(action),
          {.uid = unit_->metadata().uid, .epoch = unit_->status_as<UnitStatus>().epoch}};
}

void HeldUnit::follow() {
  follow_at_.reset();
  const Key& key = unit_->key();
  client::WatchHandlers handlers;
  handlers.on_events = [this](std::span<const client::Event> events) {
    for (const client::Event& event : events) on_event(event);
  };
  handlers.on_end = [this](const Error& /*why*/) { follow_at_ = steady_now() + retry_interval; };
  watch_ = client_.watch(
      {.filter = {.kind = Kind::Unit, .ns = key.ns, .fields = {{Field::Name, key.name}}},
       .snapshot = true,
       .whole_objects = true},
      std::move(handlers));
}

void HeldUnit::on_event(const client::Event& event) {
  if (loss_) return;
  const Result<ObjectPtr> version = event.object();
  if (!version) {
    loss_ = to_string(version.error());
  } else if (event.sight == api::Sight::Deleted ||
             (*version)->metadata().uid != unit_->metadata().uid) {
    loss_ = "it was deleted";
  } else if (is_claimed_anew(*unit_, **version)) {
    loss_ = "it has been handed out again";
  } else {
    unit_ = *version;
    followed_ = true;
    if (!unit_->status_as<UnitStatus>().claim || phase_of(*unit_) == Phase::Finished) {
      loss_ = "it is " + cli::standing(*unit_);
    }
  }
}

}  // namespace sluice::run
