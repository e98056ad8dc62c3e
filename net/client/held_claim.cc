#include "net/client/held_claim.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "net/client/core.h"

namespace sluice::client {

class HeldClaim::Keeper {
 public:
  Keeper(Client& client, api::OperationReceipt claimed, Duration lease)
      : client_(client), claimed_(std::move(claimed)), lease_(lease) {}

  // A lease is counted from when its renewal was sent. The claim's own reply may be of any age,
  // so the first renewal comes before the work.
  Result<> start() {
    renewed_at_ = steady_now();
    const auto phase = client_.call(renewal());
    SLUICE_TRY(phase);
    if (*phase == Phase::Evicting) stop_work_.request_stop();
    thread_ = std::jthread([this](const std::stop_token& done) { keep(done); });
    return {};
  }

  Result<> let_go(Action how) {
    thread_ = {};
    held_ = false;
    SLUICE_TRY(client_.perform({claimed_.key, std::move(how), {{}, claimed_.uid, claimed_.epoch}}));
    return {};
  }

  bool held() const { return held_; }
  const api::OperationReceipt& claimed() const { return claimed_; }
  std::stop_token stop_token() const { return stop_work_.get_token(); }

 private:
  static constexpr int renewals_per_lease = 3;

  api::Renew renewal() const { return {claimed_.key, claimed_.epoch}; }

  // Renewals go on after an eviction, so that the quota stays charged while the work stops.
  void keep(const std::stop_token& done) {
    const std::stop_callback wake(done, [this] { client_.wake(); });
    const CallId eviction = client_.send(api::Wait{claimed_.key, Phase::Evicting},
                                         [stop = stop_work_, done](const Result<ObjectPtr>& reply) {
                                           const bool unheard =
                                               !reply && reply.error().code == Code::Unavailable;
                                           if (!unheard && !done.stop_requested())
                                             stop.request_stop();
                                         });

    for (Instant next = renewed_at_ + lease_ / renewals_per_lease; !done.stop_requested();) {
      const Instant now = steady_now();
      if (now >= next) {
        renew(now);
        next = now + lease_ / renewals_per_lease;
      }
      client_.poll(std::min(next, stop_work_.stop_requested() ? next : renewed_at_ + lease_) - now);

      // No lease runs out while no server runs, and each is whole again after a restart.
      renewed_at_ = std::max(renewed_at_, client_.absent_at().value_or(renewed_at_));
      if (steady_now() >= renewed_at_ + lease_) stop_work_.request_stop();
    }
    client_.cancel(eviction);
  }

  // A reply may come after the claim has been let go, in whoever polls the client then.
  void renew(Instant sent_at) {
    const auto on_reply = [this, sent_at,
                           alive = std::weak_ptr(alive_)](const Result<Phase>& phase) {
      if (alive.expired() || !held_) return;
      if (phase) renewed_at_ = std::max(renewed_at_, sent_at);
      const bool over =
          phase ? *phase == Phase::Evicting
                : phase.error().code == Code::Conflict || phase.error().code == Code::NotFound;
      if (over) stop_work_.request_stop();
    };
    client_.send(renewal(), on_reply, lease_);
  }

  Client& client_;
  const api::OperationReceipt claimed_;
  const Duration lease_;
  const std::shared_ptr<int> alive_ = std::make_shared<int>();
  Instant renewed_at_;
  bool held_ = true;
  std::stop_source stop_work_;
  std::jthread thread_;
};

Result<HeldClaim> HeldClaim::take(Client& client, const api::ClaimNext& request) {
  auto receipt = client.call(request);
  SLUICE_TRY(receipt);
  if (receipt->results.empty() || !receipt->results.front().object) {
    return fail(Code::Malformed, "the server's receipt has no unit");
  }
  auto keeper = std::make_unique<Keeper>(client, receipt->results.front(), request.claim.lease);
  SLUICE_TRY(keeper->start());
  return HeldClaim(std::move(keeper));
}

HeldClaim::HeldClaim(std::unique_ptr<Keeper> keeper) : keeper_(std::move(keeper)) {}
HeldClaim::HeldClaim(HeldClaim&& other) noexcept = default;

// If the release fails, the lease runs out.
HeldClaim::~HeldClaim() {
  if (keeper_ && keeper_->held()) release();
}

const Object& HeldClaim::unit() const { return *keeper_->claimed().object; }
Revision HeldClaim::epoch() const { return keeper_->claimed().epoch; }
std::stop_token HeldClaim::stop_token() const { return keeper_->stop_token(); }
Result<> HeldClaim::finish(op::Finish how) { return keeper_->let_go(std::move(how)); }
Result<> HeldClaim::release() { return keeper_->let_go(op::Release{}); }

}  // namespace sluice::client
