#include "net/replication/peer_listener.h"

#include <openssl/crypto.h>

#include <optional>
#include <utility>

#include "net/replication/peer_hello.h"
#include "net/replication/transfer.h"

namespace sluice::replication {
namespace {

constexpr Duration peer_timeout = std::chrono::seconds(30);

// A stream from another node, which shows that node's client as its peer.
class ForwardedStream final : public Stream {
 public:
  ForwardedStream(std::unique_ptr<Stream> inner, Peer client)
      : inner_(std::move(inner)), client_(std::move(client)) {}

  void start(Handler& handler) override { inner_->start(handler); }
  void pause() override { inner_->pause(); }
  void resume() override { inner_->resume(); }
  void write(std::string_view bytes) override { inner_->write(bytes); }
  std::size_t unsent() const override { return inner_->unsent(); }
  bool congested() const override { return inner_->congested(); }
  void finish() override { inner_->finish(); }
  Peer peer() const override { return client_; }

 private:
  std::unique_ptr<Stream> inner_;
  Peer client_;
};

bool is_same_secret(std::string_view one, std::string_view other) {
  return one.size() == other.size() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

// Without TLS the secret is not enough, since a plain etcd shows it to every local user.
bool may_be_node(const Peer& peer) {
  return peer.tls || peer.user == LocalUser::Owner || peer.user == LocalUser::Trusted;
}

}  // namespace

class PeerListener::PeerConnection final : private Stream::Handler {
 public:
  PeerConnection(PeerListener& listener, std::unique_ptr<Stream> stream)
      : listener_(listener),
        stream_(std::move(stream)),
        timeout_(listener.loop_, [this] { on_closed(); }),
        handover_(listener.loop_, [this] { hand_over(); }) {
    stream_->start(*this);
    timeout_.start(peer_timeout);
  }

 private:
  bool leads() const { return listener_.replica_.state().leads(); }

  std::size_t on_data(std::string_view bytes) override {
    if (hello_) return echo(bytes);
    if (bytes.size() < PeerHello::mark.size()) return 0;
    std::size_t used = 0;
    if (bytes.starts_with(PeerHello::mark)) {
      if (!may_be_node(stream_->peer())) return drop();
      used = bytes.substr(0, PeerHello::line_bytes_max).find('\n') + 1;
      if (used == 0 && bytes.size() < PeerHello::line_bytes_max) return 0;
      hello_ = parse_peer_hello(bytes.substr(0, used));
      if (!hello_ || !is_same_secret(hello_->secret, listener_.secret_)) return drop();
    }
    // In a later turn, when the stream has kept what is not used here.
    stream_->pause();
    handover_.start({});
    return used;
  }

  std::size_t echo(std::string_view bytes) {
    if (!leads() || stream_->congested()) return drop();
    stream_->write(bytes);
    timeout_.start(peer_timeout);
    return bytes.size();
  }

  void hand_over() {
    const Servers& servers = listener_.servers_;
    if (hello_ && hello_->kind == PeerHello::Kind::Checkpoint) {
      timeout_.stop();
      sender_.emplace(listener_.loop_, *stream_, listener_.replica_, [this] { on_closed(); });
      stream_->start(*sender_);
      return stream_->resume();
    }
    if (hello_ && !leads()) return on_closed();
    stream_->resume();
    if (!hello_) {
      servers.native(std::move(stream_));
    } else if (hello_->kind == PeerHello::Kind::Heartbeat) {
      return;
    } else {
      const auto& server = hello_->kind == PeerHello::Kind::Native ? servers.native : servers.http;
      server(std::make_unique<ForwardedStream>(std::move(stream_), hello_->client));
    }
    on_closed();
  }

  std::size_t drop() {
    on_closed();
    return 0;
  }

  void on_end() override { on_closed(); }
  void on_writable() override {}
  void on_closed() override { listener_.connections_.erase(this); }

  PeerListener& listener_;
  std::unique_ptr<Stream> stream_;
  Timer timeout_;
  Timer handover_;
  std::optional<PeerHello> hello_;
  std::optional<CheckpointSender> sender_;
};

PeerListener::PeerListener(Loop& loop, service::Replica& replica, std::string secret,
                           Servers servers)
    : loop_(loop), replica_(replica), secret_(std::move(secret)), servers_(std::move(servers)) {}

PeerListener::~PeerListener() = default;

void PeerListener::accept(std::unique_ptr<Stream> stream) {
  if (connections_.size() >= limits::connections_max) return;
  auto connection = std::make_unique<PeerConnection>(*this, std::move(stream));
  const PeerConnection* const key = connection.get();
  connections_.emplace(key, std::move(connection));
}

}  // namespace sluice::replication
