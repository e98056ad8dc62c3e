#pragma once

#include <optional>
#include <string>

#include "net/client/client.h"
#include "net/client/lease_keeper.h"

namespace sluice::run {

// A unit that was claimed, or submitted claimed: follows its state and renews its lease.
class HeldUnit {
 public:
  // `submitted` is when the request for it was sent.
  HeldUnit(client::Client& client, const api::OperationReceipt& receipt, Duration lease,
           Instant submitted);
  HeldUnit(const HeldUnit&) = delete;
  HeldUnit& operator=(const HeldUnit&) = delete;
  ~HeldUnit();

  // Does what is due, and waits for the server, for input on `descriptor`, or until `latest`.
  void poll(Instant latest, int descriptor);

  const Object& unit() const { return *unit_; }   // The newest version known.
  bool is_followed() const { return followed_; }  // Before that, unit() is the receipt's.
  const client::LeaseKeeper& lease() const { return lease_; }
  // Why the claim has ended, if the server has said that it has.
  const std::optional<std::string>& loss() const { return loss_; }

  // The action under the epoch of that version.
  Operation fenced(Action action) const;

 private:
  void follow();
  void on_event(const client::Event& event);

  client::Client& client_;
  ObjectPtr unit_;
  client::LeaseKeeper lease_;
  std::optional<client::CallId> watch_;
  bool followed_ = false;
  std::optional<Instant> follow_at_ = Instant{};  // Set while there is no watch.
  std::optional<std::string> loss_;
};

}  // namespace sluice::run
