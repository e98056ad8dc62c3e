#include "net/client/lease_keeper.h"

#include <algorithm>
#include <utility>

#include "net/address/steady_now.h"

namespace sluice::client {
namespace {

constexpr Duration retry_interval = std::chrono::milliseconds(50);

}  // namespace

LeaseKeeper::LeaseKeeper(Client& client, api::Renew renewal, Duration lease, Instant granted)
    : client_(client),
      renewal_(std::move(renewal)),
      lease_(lease),
      safe_until_(granted + lease),
      polled_at_(steady_now()),
      next_renewal_(renewal_.attach ? granted : granted + interval()) {}

// Where silence counts against the lease, frequent renewals leave most of it for riding that out.
Duration LeaseKeeper::interval() const { return lease_ / (client_.is_local() ? 3 : 10); }

void LeaseKeeper::poll(Instant latest, int descriptor) {
  const Instant now = steady_now();
  if (!renewing_ && !loss_ && now >= next_renewal_) renew(now);
  if (!loss_) {
    latest =
        std::min(latest, renewing_ ? now + std::max(interval(), retry_interval) : next_renewal_);
    if (!is_running_out()) latest = std::min(latest, safe_until_ - lease_ / 4);
  }
  // The client's tries to reconnect are no news, yet each may move safe_until_.
  if (client_.link() != Link::Connected) latest = std::min(latest, now + retry_interval);
  client_.poll(std::max(latest - now, Duration::zero()), descriptor);
  update_safe_until();
}

void LeaseKeeper::renew(Instant now) {
  renewing_ = true;
  client_.send(renewal_, [this, now, alive = std::weak_ptr(alive_)](const Result<Phase>& reply) {
    if (!alive.expired()) on_reply(reply, now);
  });
}

void LeaseKeeper::on_reply(const Result<Phase>& reply, Instant sent) {
  renewing_ = false;
  refused_ = !reply && reply.error().code != Code::Timeout;
  if (!reply) {
    next_renewal_ = steady_now() + retry_interval;
    const Code code = reply.error().code;
    if (code == Code::Conflict || code == Code::NotFound) loss_ = reply.error();
    return;
  }
  next_renewal_ = sent + interval();
  safe_until_ = std::max(safe_until_, sent + lease_);
  attached_ = renewal_.attach;
  evicted_ = *reply == Phase::Evicting;
}

void LeaseKeeper::update_safe_until() {
  polled_at_ = steady_now();
  const bool asking = !refused_ && (renewing_ || polled_at_ >= next_renewal_);
  if (!client_.is_local()) {
    // The next connection must take the claim over.
    if (std::exchange(attached_, false) && client_.link() == Link::Lost) next_renewal_ = polled_at_;
  } else if (attached_ || (asking && polled_at_ < safe_until_)) {
    // A server that wakes from a stall reads the renewal in its socket before it judges the lease.
    safe_until_ = polled_at_ + lease_;
  }
  // A server that starts later gives every claim a full lease, unless it had ended already.
  if (const std::optional<Instant> absent = client_.absent_at(); absent && *absent < safe_until_) {
    safe_until_ = std::max(safe_until_, *absent + lease_);
  }
}

}  // namespace sluice::client
