#include "net/native/relay.h"

#include <utility>

namespace sluice::native {

Result<> Relay::open(replication::Upstream& upstream, std::uint64_t id, std::string_view hello) {
  auto opened = upstream.open(replication::PeerHello::Kind::Native, client_.peer(), *this);
  SLUICE_TRY(opened);
  tunnel_ = std::move(*opened);
  hello_ = id;
  tunnel_->stream().write(hello);
  return {};
}

void Relay::send(std::uint64_t id, std::string_view frame, bool is_transaction) {
  tunnel_->stream().write(frame);
  if (is_transaction) owed_.insert(id);
  tunnel_->set_owed(!owed_.empty());
}

// Only whole responses are passed on, since the events of the follower's watches go between them.
std::size_t Relay::on_data(std::string_view bytes) {
  std::size_t used = 0;
  while (!client_.congested()) {
    auto received = protocol::read_response(
        bytes.substr(used), hello_ ? protocol::Reading::Whole : protocol::Reading::Envelope);
    if (!received) {
      on_closed();
      return used;
    }
    if (received->size == 0) break;
    if (auto* welcome = std::get_if<protocol::Welcome>(&received->response)) {
      calls_.amend_welcome(*welcome);
      std::string frame;
      protocol::append_response(frame, received->id, received->response);
      client_.write(frame);
    } else {
      client_.write(bytes.substr(used, received->size));
    }
    if (received->id == hello_ || received->id == 0) hello_.reset();
    owed_.erase(received->id);
    used += received->size;
  }
  // A client that does not read must not hold up a shutdown.
  tunnel_->set_owed(!owed_.empty() && !client_.congested());
  if (client_.congested()) tunnel_->stream().pause();
  return used;
}

void Relay::on_closed() { std::exchange(calls_.on_lost, nullptr)(hello_); }

}  // namespace sluice::native
