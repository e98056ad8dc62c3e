#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <utility>

#include "net/loop/stream.h"
#include "net/protocol/responses.h"

namespace sluice::native {

// A connection's responses, in order. While the stream is congested they wait as values, which
// share their objects with the engine, so a client that asks much and reads nothing costs little.
class Outbox {
 public:
  explicit Outbox(Stream& stream) : stream_(stream) {}

  bool full() const { return !waiting_.empty() || stream_.congested(); }

  void send(std::uint64_t id, protocol::Response response);
  // For a response that is memory of its own, which only the stream would count.
  void send_at_once(std::uint64_t id, const protocol::Response& response) { write(id, response); }
  // The records are not kept, so events cannot wait: requires that the outbox was not full.
  void send_events(std::uint64_t id, std::span<const protocol::EncodedEvent> events);

  // Goes on after the stream was congested.
  void drain();
  // Finishes the stream once nothing waits.
  void finish();

 private:
  void write(std::uint64_t id, const protocol::Response& response);

  Stream& stream_;
  std::deque<std::pair<std::uint64_t, protocol::Response>> waiting_;
  std::string frame_;  // Kept for its capacity.
  bool finishing_ = false;
};

}  // namespace sluice::native
