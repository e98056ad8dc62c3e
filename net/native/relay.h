#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <unordered_set>

#include "net/protocol/requests.h"
#include "net/protocol/responses.h"
#include "net/replication/upstream.h"

namespace sluice::native {

// On a follower, carries a client's frames to the leader and the answers back, unchanged. So the
// client has its order, its safe retries and its claims from the leader itself.
class Relay final : private Stream::Handler {
 public:
  struct Calls {
    std::function<void(protocol::Welcome&)> amend_welcome;
    std::function<void()> on_writable;
    // It must destroy the relay. The id is that of the hello, if that has had no answer.
    std::function<void(std::optional<std::uint64_t>)> on_lost;
  };

  Relay(Stream& client, Calls calls) : client_(client), calls_(std::move(calls)) {}
  Result<> open(replication::Upstream& upstream, std::uint64_t id, std::string_view hello);

  // A shutdown waits for the answer to a transaction.
  void send(std::uint64_t id, std::string_view frame, bool is_transaction);
  bool congested() const { return tunnel_->stream().congested(); }
  void resume() { tunnel_->stream().resume(); }  // The client is reading again.

 private:
  std::size_t on_data(std::string_view bytes) override;
  void on_end() override { on_closed(); }
  void on_writable() override { calls_.on_writable(); }
  void on_closed() override;

  Stream& client_;
  Calls calls_;
  std::unique_ptr<replication::Tunnel> tunnel_;
  std::optional<std::uint64_t> hello_;
  std::unordered_set<std::uint64_t> owed_;
};

}  // namespace sluice::native
