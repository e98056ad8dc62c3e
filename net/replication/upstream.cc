#include "net/replication/upstream.h"

#include <utility>

#include "net/loop/tls_stream.h"

namespace sluice::replication {
namespace {

constexpr Duration beat_interval = std::chrono::milliseconds(500);
constexpr int silent_beats_max = 5;
// A node that has just won may not take followers yet.
constexpr Duration redial_delay = std::chrono::milliseconds(50);

}  // namespace

Upstream::Upstream(Loop& loop, std::function<void()> on_change)
    : loop_(loop), on_change_(std::move(on_change)), beat_(loop, [this] { beat(); }) {}

void Upstream::set_route(std::optional<LeaderRoute> route) {
  const bool is_same_leader = route && route_ && route->term == route_->term;
  route_ = std::move(route);
  if (is_same_leader) return;
  on_closed();
  beat_.start({});
}

Result<std::unique_ptr<Stream>> Upstream::connect(PeerHello::Kind kind, const Peer& client,
                                                  Stream::Handler& handler) {
  Result<std::unique_ptr<Stream>> stream =
      dial(loop_, route_->socket_addresses[failures_ % route_->socket_addresses.size()]);
  if (!stream) return fail(Code::Unavailable, "cannot reach the leader: " + stream.error().message);
  if (route_->tls) stream = secure(loop_, std::move(*stream), *route_->tls, route_->host);
  (*stream)->start(handler);
  (*stream)->write(to_line({kind, route_->secret, client}));
  return stream;
}

Result<std::unique_ptr<Tunnel>> Upstream::open(PeerHello::Kind server, const Peer& client,
                                               Stream::Handler& handler) {
  if (!reaches_leader_) return fail(Code::Unavailable, "cannot reach the leader");
  return connect(server, client, handler).map([&](std::unique_ptr<Stream> stream) {
    return std::make_unique<Tunnel>(*this, std::move(stream), handler);
  });
}

void Upstream::beat() {
  if (!route_) return;
  if (!heartbeats_) heartbeats_ = connect(PeerHello::Kind::Heartbeat, {}, *this).value_or(nullptr);
  if (!heartbeats_ || ++silent_beats_ > silent_beats_max) return on_closed();
  heartbeats_->write(".");
  beat_.start(beat_interval);
}

std::size_t Upstream::on_data(std::string_view bytes) {
  silent_beats_ = 0;
  if (!std::exchange(reaches_leader_, true)) on_change_();
  return bytes.size();
}

void Upstream::on_closed() {
  heartbeats_.reset();
  if (!reaches_leader_) ++failures_;
  silent_beats_ = 0;
  beat_.start(redial_delay);
  if (std::exchange(reaches_leader_, false)) on_change_();
  while (!tunnels_.empty()) tunnels_.extract(tunnels_.begin()).value()->handler_.on_closed();
}

void Upstream::when_answered(std::function<void()> done) {
  on_answered_ = std::move(done);
  report_if_answered();
}

void Upstream::report_if_answered() {
  if (on_answered_ && tunnels_owed_ == 0) loop_.defer(std::exchange(on_answered_, nullptr));
}

Tunnel::Tunnel(Upstream& upstream, std::unique_ptr<Stream> stream, Stream::Handler& handler)
    : upstream_(upstream), stream_(std::move(stream)), handler_(handler) {
  upstream_.tunnels_.insert(this);
}

Tunnel::~Tunnel() {
  upstream_.tunnels_.erase(this);
  set_owed(false);
}

void Tunnel::set_owed(bool owed) {
  if (std::exchange(owed_, owed) == owed) return;
  owed ? ++upstream_.tunnels_owed_ : --upstream_.tunnels_owed_;
  upstream_.report_if_answered();
}

}  // namespace sluice::replication
