#include "net/replication/reception.h"

#include <openssl/crypto.h>

#include <optional>
#include <utility>

#include "net/replication/errand.h"
#include "net/replication/transfer.h"

namespace sluice::replication {
namespace {

constexpr Duration visit_timeout = std::chrono::seconds(30);

// A stream from another node, which shows that node's client as its peer.
class VouchedStream final : public Stream {
 public:
  VouchedStream(std::unique_ptr<Stream> inner, Peer client)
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

class Reception::Visit final : private Stream::Handler {
 public:
  Visit(Reception& reception, std::unique_ptr<Stream> stream)
      : reception_(reception),
        stream_(std::move(stream)),
        timeout_(reception.loop_, [this] { on_closed(); }),
        sorting_(reception.loop_, [this] { sort(); }) {
    stream_->start(*this);
    timeout_.start(visit_timeout);
  }

 private:
  bool leads() const { return reception_.replica_.state().leads(); }

  std::size_t on_data(std::string_view bytes) override {
    if (errand_) return echo(bytes);
    if (bytes.size() < Errand::mark.size()) return 0;
    std::size_t used = 0;
    if (bytes.starts_with(Errand::mark)) {
      if (!may_be_node(stream_->peer())) return leave();
      used = bytes.substr(0, Errand::line_bytes_max).find('\n') + 1;
      if (used == 0 && bytes.size() < Errand::line_bytes_max) return 0;
      errand_ = parse_errand(bytes.substr(0, used));
      if (!errand_ || !is_same_secret(errand_->secret, reception_.secret_)) return leave();
    }
    // In a later turn, when the stream has kept what is not used here.
    stream_->pause();
    sorting_.start({});
    return used;
  }

  std::size_t echo(std::string_view bytes) {
    if (!leads() || stream_->congested()) return leave();
    stream_->write(bytes);
    timeout_.start(visit_timeout);
    return bytes.size();
  }

  void sort() {
    const Doors& doors = reception_.doors_;
    if (errand_ && errand_->kind == Errand::Kind::Checkpoint) {
      timeout_.stop();
      sender_.emplace(reception_.loop_, *stream_, reception_.replica_, [this] { on_closed(); });
      stream_->start(*sender_);
      return stream_->resume();
    }
    if (errand_ && !leads()) return on_closed();
    stream_->resume();
    if (!errand_) {
      doors.native(std::move(stream_));
    } else if (errand_->kind == Errand::Kind::Presence) {
      return;
    } else {
      const auto& door = errand_->kind == Errand::Kind::Native ? doors.native : doors.http;
      door(std::make_unique<VouchedStream>(std::move(stream_), errand_->client));
    }
    on_closed();
  }

  std::size_t leave() {
    on_closed();
    return 0;
  }

  void on_end() override { on_closed(); }
  void on_writable() override {}
  void on_closed() override { reception_.visits_.erase(this); }

  Reception& reception_;
  std::unique_ptr<Stream> stream_;
  Timer timeout_;
  Timer sorting_;
  std::optional<Errand> errand_;
  std::optional<CheckpointSender> sender_;
};

Reception::Reception(Loop& loop, service::Replica& replica, std::string secret, Doors doors)
    : loop_(loop), replica_(replica), secret_(std::move(secret)), doors_(std::move(doors)) {}

Reception::~Reception() = default;

void Reception::accept(std::unique_ptr<Stream> stream) {
  if (visits_.size() >= limits::connections_max) return;
  auto visit = std::make_unique<Visit>(*this, std::move(stream));
  const Visit* const key = visit.get();
  visits_.emplace(key, std::move(visit));
}

}  // namespace sluice::replication
