#include "net/client/held_claim.h"

#include <thread>
#include <utility>

#include "net/client/core.h"
#include "net/client/lease_keeper.h"

namespace sluice::client {

class HeldClaim::Keeper {
 public:
  Keeper(Client& client, api::OperationReceipt claimed, Duration lease)
      : client_(client), claimed_(std::move(claimed)), lease_(lease) {}

  // A lease is counted from when its renewal was sent. The claim's own reply may be of any age,
  // so the first renewal comes before the work.
  Result<> start() {
    Instant sent = steady_now();
    auto phase = client_.call(renewal());
    if (phase && steady_now() > sent + lease_ / 3) {  // The server has stalled.
      sent = steady_now();
      phase = client_.call(renewal());
    }
    SLUICE_TRY(phase);
    if (*phase == Phase::Evicting) stop_work_.request_stop();
    thread_ = std::jthread([this, sent](const std::stop_token& done) { keep(sent, done); });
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
  // Not attached: a worker that is frozen is to lose its claim.
  api::Renew renewal() const { return {claimed_.key, claimed_.epoch}; }

  // Renewals go on after an eviction, so that the quota stays charged while the work stops.
  void keep(Instant renewed, const std::stop_token& done) {
    const std::stop_callback wake(done, [this] { client_.wake(); });
    const CallId eviction = client_.send(api::Wait{claimed_.key, Phase::Evicting},
                                         [stop = stop_work_, done](const Result<ObjectPtr>& reply) {
                                           const bool unheard =
                                               !reply && reply.error().code == Code::Unavailable;
                                           if (!unheard && !done.stop_requested())
                                             stop.request_stop();
                                         });

    LeaseKeeper lease(client_, renewal(), lease_, renewed);
    while (!done.stop_requested()) {
      lease.poll(steady_now() + lease_);
      if (lease.is_evicted() || lease.loss() || lease.is_running_out()) stop_work_.request_stop();
    }
    client_.cancel(eviction);
  }

  Client& client_;
  const api::OperationReceipt claimed_;
  const Duration lease_;
  bool held_ = true;
  std::stop_source stop_work_;
  std::jthread thread_;
};

Result<HeldClaim> HeldClaim::take(Client& client, const api::ClaimNext& request) {
  if (request.count != 1) return sluice::fail(Code::Invalid, "a HeldClaim holds one unit");
  auto receipt = client.call(request);
  SLUICE_TRY(receipt);
  if (receipt->results.empty() || !receipt->results.front().object) {
    return sluice::fail(Code::Malformed, "the server's receipt has no unit");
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
Result<> HeldClaim::fail(op::Fail how) { return keeper_->let_go(std::move(how)); }
Result<> HeldClaim::release() { return keeper_->let_go(op::Release{}); }

}  // namespace sluice::client
