#pragma once

#include <memory>
#include <optional>

#include "net/client/client.h"

namespace sluice::client {

// Renews a claim, and knows until when the server will not give it away.
class LeaseKeeper {
 public:
  // The lease was last granted no sooner than `granted`. To attach, it renews at once.
  LeaseKeeper(Client& client, api::Renew renewal, Duration lease, Instant granted);
  LeaseKeeper(const LeaseKeeper&) = delete;
  LeaseKeeper& operator=(const LeaseKeeper&) = delete;
  ~LeaseKeeper() = default;

  // Renews if that is due, and polls the client until `latest` or the next thing to do.
  void poll(Instant latest, int descriptor = -1);

  Instant safe_until() const { return safe_until_; }
  // How much of the lease was certain to be left at the end of the last poll().
  Duration left() const { return safe_until_ - polled_at_; }
  // So little is left that the work must be told to stop now, to have stopped in time.
  bool is_running_out() const { return left() <= lease_ / 4; }

  // Whether a renewal has found the unit evicted.
  bool is_evicted() const { return evicted_; }
  // Why the claim has ended, if the server has said that it has.
  const std::optional<Error>& loss() const { return loss_; }

 private:
  Duration interval() const;
  void renew(Instant now);
  void on_reply(const Result<Phase>& reply, Instant sent);
  void update_safe_until();

  Client& client_;
  const api::Renew renewal_;
  const Duration lease_;
  Instant safe_until_;
  Instant polled_at_;
  Instant next_renewal_;
  bool renewing_ = false;
  bool refused_ = false;   // The last renewal was.
  bool attached_ = false;  // To the present connection.
  bool evicted_ = false;
  std::optional<Error> loss_;
  // A reply may come after this has gone, in whoever polls the client then.
  const std::shared_ptr<int> alive_ = std::make_shared<int>();
};

}  // namespace sluice::client
