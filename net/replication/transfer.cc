#include "net/replication/transfer.h"

#include <openssl/sha.h>

#include <array>
#include <condition_variable>
#include <mutex>

#include "engine/model/check.h"
#include "net/http/blocking_connection.h"
#include "net/replication/peer_hello.h"
#include "storage/db/bytes.h"
#include "storage/offline/checkpoint.h"

namespace sluice::replication {
namespace {

// Either side may be waiting for its disk, and a sender for a backup that came first.
constexpr Duration transfer_timeout = std::chrono::seconds(20);

struct BlockHeader {
  std::uint32_t size = 0;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};

  bool operator==(const BlockHeader&) const = default;
};

BlockHeader header_for(std::string_view part) {
  BlockHeader header{static_cast<std::uint32_t>(part.size())};
  SLUICE_CHECK(SHA256(reinterpret_cast<const unsigned char*>(part.data()), part.size(),
                      header.digest.data()) != nullptr);
  return header;
}

Result<std::string> receive_part(http::BlockingConnection& connection) {
  while (true) {
    storage::ByteReader reader(connection.input());
    const auto header = reader.value<BlockHeader>();
    const std::string_view part = reader.bytes(header.size);
    if (reader.ok()) {
      if (header != header_for(part)) return fail(Code::Damaged, "a part has a wrong checksum");
      connection.consume(sizeof header + part.size());
      return std::string(part);
    }
    SLUICE_TRY(connection.await_input(transfer_timeout));
  }
}

}  // namespace

Result<> fetch_checkpoint(const Options& options, const NodeInfo& source,
                          const storage::Directory& directory, const storage::Identity& identity,
                          const std::stop_token& stop) {
  http::BlockingConnection connection(stop);
  SLUICE_TRY(parse_address(source.address).and_then([&](const Address& address) {
    return connection.open(address, options.node_tls ? &*options.node_tls : nullptr);
  }));
  connection.write(to_line({PeerHello::Kind::Checkpoint, source.secret}));
  SLUICE_TRY(connection.await_input(transfer_timeout));  // Before the disk is touched.
  return storage::receive_checkpoint(
      directory, identity, [&] { return receive_part(connection); },
      [&](std::string_view, std::uint64_t) { return !stop.stop_requested(); });
}

// What the worker that reads the store shares with the loop.
struct CheckpointSender::Flow {
  std::mutex mutex;
  std::condition_variable changed;
  CheckpointSender* sender = nullptr;  // Null once it is gone. Only the loop changes it.
  bool has_room = true;

  void set(CheckpointSender* to, bool room) {
    const std::scoped_lock guard(mutex);
    sender = to;
    has_room = room;
    changed.notify_all();
  }

  Result<bool> take_room() {
    std::unique_lock guard(mutex);
    changed.wait_for(guard, std::chrono::milliseconds(100), [this] { return has_room; });
    if (sender == nullptr) return fail(Code::Unavailable, "the other node has gone");
    return std::exchange(has_room, false);
  }
};

CheckpointSender::CheckpointSender(Loop& loop, Stream& stream, service::Replica& replica,
                                   std::function<void()> on_over)
    : stream_(stream),
      on_over_(std::move(on_over)),
      timeout_(loop, [this] { on_closed(); }),
      flow_(std::make_shared<Flow>()) {
  flow_->set(this, true);
  const auto offer = [&loop, flow = flow_](const std::string& part) {
    Result<bool> taken = flow->take_room();
    if (taken != true) return taken;
    std::string block;
    storage::append_value(block, header_for(part));
    loop.post([flow, block = block + part] {
      if (flow->sender != nullptr) flow->sender->write(block);
    });
    return taken;
  };
  // After a failure the other node finds that the checkpoint ends early.
  replica.send_checkpoint(offer, [flow = flow_](const Result<>&) {
    if (flow->sender == nullptr) return;
    flow->sender->stream_.finish();
    flow->sender->timeout_.start(transfer_timeout);
  });
}

CheckpointSender::~CheckpointSender() { flow_->set(nullptr, true); }

void CheckpointSender::write(const std::string& block) {
  stream_.write(block);
  timeout_.start(transfer_timeout);
  if (!stream_.congested()) on_writable();
}

void CheckpointSender::on_writable() {
  timeout_.stop();
  flow_->set(this, true);
}

void CheckpointSender::on_closed() { std::exchange(on_over_, nullptr)(); }

}  // namespace sluice::replication
