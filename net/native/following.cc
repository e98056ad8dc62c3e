#include <utility>

#include "net/native/connection.h"

namespace sluice::native {

// Nothing is relayed before the leader has welcomed this connection and closed the client's older
// one. Otherwise a write that was slow on its way could land after the client has sent it again.
void Connection::relay_hello(std::uint64_t id, std::string_view frame) {
  if (!server_.service_.ready()) return welcome(id, false, 0);
  const auto amend = [this](protocol::Welcome& welcome) {
    api::ServerStatus own = status();
    if (welcome.status.state != api::ServerState::Ready) {
      own.state = api::ServerState::Electing;
      own.reason = "its leader is not ready: " + welcome.status.reason;
    }
    welcome.status = std::move(own);
    waiting_ = false;
    resume_reading();
  };
  waiting_ = true;
  relay_.emplace(*stream_, Relay::Calls{amend, [this] { resume_reading(); },
                                        [this](auto hello) { lose_leader(hello); }});
  if (!relay_->open(*server_.upstream_, id, frame)) lose_leader(id);
}

void Connection::lose_leader(std::optional<std::uint64_t> hello) {
  const std::string reason = "it has lost its connection to the leader";
  if (!hello) return refuse({Code::Unavailable, reason});
  api::ServerStatus own = status();
  own.state = api::ServerState::Electing;
  own.reason = reason;
  outbox_.send(*hello, protocol::Welcome{protocol::version, own});
  finish();
}

void Connection::take_as_follower(std::uint64_t id, Result<protocol::Request>& request,
                                  std::string_view frame) {
  const bool cancels = request && std::holds_alternative<protocol::Cancel>(*request);
  if ((cancels && watches_.contains(id)) ||
      (request && std::holds_alternative<api::GetStatus>(*request))) {
    return take(id, *request, frame.size());
  }
  if (!cancels && !server_.service_.ready())
    return send_error(id, {Code::Unavailable, status().reason});
  const std::optional<Revision> revision =
      request ? protocol::traits_of(*request).follower_serves_at : std::nullopt;
  if (!revision) {
    return relay_->send(id, frame, request && std::holds_alternative<api::Transact>(*request));
  }
  if (*revision != Revision{} && *revision <= server_.service_.shown()) {
    return take(id, *request, frame.size());
  }
  // Later requests wait too, so that a watch does not miss the writes that were sent behind it.
  waiting_ = true;
  session_->catch_up([this, id, asked = std::move(*request),
                      bytes = frame.size()](const Result<>& caught_up) mutable {
    caught_up ? take(id, asked, bytes) : send_error(id, caught_up.error());
    waiting_ = false;
    resume_reading();
  });
}

}  // namespace sluice::native
