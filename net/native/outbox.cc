#include "net/native/outbox.h"

#include "engine/model/limits.h"

namespace sluice::native {

void Outbox::send(std::uint64_t id, protocol::Response response) {
  if (full()) {
    waiting_.emplace_back(id, std::move(response));
  } else {
    write(id, response);
  }
}

void Outbox::send_events(std::uint64_t id, std::span<const protocol::EncodedEvent> events) {
  frame_.clear();
  protocol::append_events_frame(frame_, id, events);
  stream_.write(frame_);
  for (const protocol::EncodedEvent& event : events) stream_.write(event.record);
}

void Outbox::drain() {
  for (; !waiting_.empty() && !stream_.congested(); waiting_.pop_front()) {
    write(waiting_.front().first, waiting_.front().second);
  }
  if (finishing_ && waiting_.empty()) stream_.finish();
}

void Outbox::finish() {
  finishing_ = true;
  drain();
}

void Outbox::write(std::uint64_t id, const protocol::Response& response) {
  frame_.clear();
  protocol::append_response(frame_, id, response);
  stream_.write(frame_);
  if (frame_.capacity() > 4 * limits::kib) std::string().swap(frame_);
}

}  // namespace sluice::native
