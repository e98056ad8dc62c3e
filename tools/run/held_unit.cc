#include "tools/run/held_unit.h"

#include <algorithm>

#include "tools/cli/columns.h"
#include "tools/run/system.h"

namespace sluice::run {
namespace {

constexpr int renewals_per_lease = 3;
constexpr Duration retry_interval = std::chrono::milliseconds(50);

}  // namespace

HeldUnit::HeldUnit(client::Client& client, const api::OperationReceipt& receipt, Duration lease,
                   Instant submitted)
    : client_(client),
      unit_(receipt.object),
      lease_(lease),
      safe_until_(submitted + lease),
      next_renewal_(submitted + lease / renewals_per_lease) {}

void HeldUnit::poll(Instant latest, int descriptor) {
  const Instant now = steady_now();
  if (follow_at_ && now >= *follow_at_) follow();
  if (follow_at_) latest = std::min(latest, *follow_at_);
  if (!renewing_ && !loss_ && now >= next_renewal_) renew(now);
  if (!renewing_ && !loss_) latest = std::min(latest, next_renewal_);
  // The client's tries to reconnect are no news, yet each may move safe_until_.
  if (client_.link() != client::Link::Connected) latest = std::min(latest, now + retry_interval);
  client_.poll(std::max(latest - now, Duration::zero()), descriptor);

  // A server that starts later gives every claim a full lease, unless it had ended already.
  if (const std::optional<Instant> absent = client_.absent_at(); absent && *absent < safe_until_) {
    safe_until_ = std::max(safe_until_, *absent + lease_);
  }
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
  client_.watch({.filter = {.kind = Kind::Unit, .ns = key.ns, .fields = {{Field::Name, key.name}}},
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
  } else {
    unit_ = *version;
    followed_ = true;
    if (!unit_->status_as<UnitStatus>().claim || phase_of(*unit_) == Phase::Finished) {
      loss_ = "it is " + cli::standing(*unit_);
    }
  }
}

void HeldUnit::renew(Instant now) {
  renewing_ = true;
  client_.send(api::Renew{unit_->key(), unit_->status_as<UnitStatus>().epoch},
               [this, sent = now](const Result<Phase>& reply) {
                 renewing_ = false;
                 next_renewal_ =
                     reply ? sent + lease_ / renewals_per_lease : steady_now() + retry_interval;
                 if (reply) {
                   safe_until_ = std::max(safe_until_, sent + lease_);
                 } else if (!loss_ && (reply.error().code == Code::Conflict ||
                                       reply.error().code == Code::NotFound)) {
                   loss_ = to_string(reply.error());
                 }
               });
}

}  // namespace sluice::run
