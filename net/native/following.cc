#include <utility>

#include "net/native/connection.h"

namespace sluice::native {
namespace {

// The leader refuses what cannot be read, since it keeps the answers for the client's retries.
service::Need need_of(const Result<protocol::Request>& request) {
  const std::optional<Revision> revision =
      request ? protocol::traits_of(*request).follower_serves_at : std::nullopt;
  if (!revision) return {.leader = true};
  return {.revision = *revision != Revision{} ? revision : std::nullopt};
}

}  // namespace

// Nothing is relayed before the leader has welcomed this connection and closed the client's older
// one. Otherwise a write that was slow on its way could land after the client has sent it again.
void Connection::relay_hello(std::uint64_t id, std::string_view frame) {
  const auto amend = [this](protocol::Welcome& welcome) {
    api::ServerStatus own = status();
    if (welcome.status.state != api::ServerState::Ready) {
      own.state = api::ServerState::Electing;
      own.reason = "its leader is not ready: " + welcome.status.reason;
    }
    own.identity = welcome.status.identity;
    own.namespaces = welcome.status.namespaces;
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
  if (cancels) return relay_->send(id, frame, /*is_transaction=*/false);
  switch (server_.service_.route(need_of(request))) {
    case service::Destination::Refused:
      return send_error(id, {Code::Unavailable, status().reason});
    case service::Destination::Leader:
      return relay_->send(id, frame, request && std::holds_alternative<api::Transact>(*request));
    case service::Destination::Here:
      // A relay is closed before its node takes the lead, so this is a request that could be read.
      return take(id, request.value(), frame.size());
    case service::Destination::HereAfterCatchUp:
      break;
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
