#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "net/loop/stream.h"
#include "net/replication/peer_hello.h"
#include "net/tls/context.h"

namespace sluice::replication {

// How to reach the leader of one term, without blocking.
struct LeaderRoute {
  std::int64_t term = 0;
  std::string secret;
  std::string host;
  std::vector<std::string> socket_addresses;  // From resolve().
  std::optional<tls::Context> tls;
};

class Tunnel;

// A follower's connections to its leader. It sends heartbeats, and closes the tunnels when the
// leader stops echoing them, since TCP alone may take minutes to notice.
class Upstream final : private Stream::Handler {
 public:
  Upstream(Loop& loop, std::function<void()> on_change);
  Upstream(const Upstream&) = delete;
  Upstream& operator=(const Upstream&) = delete;

  void set_route(std::optional<LeaderRoute> route);
  bool reaches_leader() const { return reaches_leader_; }

  // The handler hears on_closed when the leader is lost, and must then destroy the tunnel.
  Result<std::unique_ptr<Tunnel>> open(PeerHello::Kind server, const Peer& client,
                                       Stream::Handler& handler);
  // Calls `done`, from the loop, once the leader owes no answer.
  void when_answered(std::function<void()> done);

 private:
  friend class Tunnel;

  std::size_t on_data(std::string_view bytes) override;
  void on_end() override { on_closed(); }
  void on_writable() override {}
  void on_closed() override;

  Result<std::unique_ptr<Stream>> connect(PeerHello::Kind kind, const Peer& client,
                                          Stream::Handler& handler);
  void beat();
  void report_if_answered();

  Loop& loop_;
  std::function<void()> on_change_;
  std::optional<LeaderRoute> route_;
  std::unique_ptr<Stream> heartbeats_;
  Timer beat_;
  std::size_t failures_ = 0;  // Each moves on to the next socket address.
  int silent_beats_ = 0;
  bool reaches_leader_ = false;
  std::unordered_set<Tunnel*> tunnels_;
  std::size_t tunnels_owed_ = 0;
  std::function<void()> on_answered_;
};

// One client's connection, carried on to the leader. It must not outlive its upstream.
class Tunnel {
 public:
  Tunnel(Upstream& upstream, std::unique_ptr<Stream> stream, Stream::Handler& handler);
  Tunnel(const Tunnel&) = delete;
  Tunnel& operator=(const Tunnel&) = delete;
  ~Tunnel();

  Stream& stream() const { return *stream_; }
  void set_owed(bool owed);  // A shutdown waits for the answer.

 private:
  friend class Upstream;

  Upstream& upstream_;
  std::unique_ptr<Stream> stream_;
  Stream::Handler& handler_;
  bool owed_ = false;
};

}  // namespace sluice::replication
