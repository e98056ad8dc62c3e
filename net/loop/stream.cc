#include "net/loop/stream.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <utility>

#include "engine/model/limits.h"
#include "net/loop/loop_state.h"

namespace sluice {
namespace {

// With a quarter of the budget unsent, a stream is allowed a fraction of what its peer has taken,
// so that those who never read cost little, and of the room that is left, so that any number who
// read slowly are held back before one has to be evicted.
constexpr std::size_t crowded_divisor = 4;
constexpr std::size_t crowded_allowance_min = 32 * limits::kib;
constexpr std::size_t crowded_allowance_divisor = 32;
// With less unsent in all, a stream that waits for its peer may take a spare buffer too.
constexpr std::size_t lending_bytes_max = 2 * limits::connection_unsent_bytes_max;

// The part of a socket stream that outlives it, until libuv and the loop's tasks have let go.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  explicit Channel(Loop::State& loop) : loop_(loop), share_(loop.unsent, [this] { evict(); }) {}

  bool open(int descriptor, bool tcp) {
    self_ = shared_from_this();
    if (tcp) {
      uv_tcp_init(&loop_.loop, &socket_.tcp);
    } else {
      uv_pipe_init(&loop_.loop, &socket_.pipe, 0);
    }
    socket_.stream.data = this;
    if ((tcp ? uv_tcp_open(&socket_.tcp, descriptor) : uv_pipe_open(&socket_.pipe, descriptor)) !=
        0) {
      ::close(descriptor);
      return false;
    }
    if (tcp) {
      constexpr unsigned probe_after_seconds = 30;
      uv_tcp_nodelay(&socket_.tcp, 1);
      uv_tcp_keepalive(&socket_.tcp, 1, probe_after_seconds);
    }
    return true;
  }

  void start(Stream::Handler& handler) {
    handler_ = &handler;
    update_reading();
  }

  void pause() {
    paused_ = true;
    update_reading();
  }

  void resume() {
    if (!std::exchange(paused_, false)) return;
    update_reading();
    if (closed_ || (unused_.empty() && !ended_)) return;
    offer_due_ = true;
    loop_.deferred.emplace_back([self = self_] {
      self->offer_due_ = false;
      self->offer({});
      self->tell_end();
    });
  }

  void write(std::string_view bytes) {
    if (closed_ || finishing_) return;
    if (sending_.empty()) {
      loop_.spares.append(waiting_, bytes);
    } else if (waiting_.empty() && loop_.unsent.bytes() < lending_bytes_max) {
      // The peer may never read again, so the whole buffer counts.
      loop_.spares.append(waiting_, bytes);
      borrowed_ = waiting_.capacity();
    } else {
      waiting_.append(bytes);
    }
    written_ += bytes.size();
    if (unsent() >= allowance()) congested_ = true;
    schedule_flush();
    account();
  }

  std::size_t unsent() const { return waiting_.size() + socket_.stream.write_queue_size; }
  bool congested() const { return congested_; }

  // Reading goes on, since closing a TCP socket with unread input resets it, and the peer may then
  // lose what was sent last.
  void finish() {
    if (closed_ || std::exchange(finishing_, true)) return;
    update_reading();
    schedule_flush();
  }

  void abandon() {
    handler_ = nullptr;
    close();
  }

 private:
  template <class Handle>
  static Channel& of(Handle* handle) {
    return *static_cast<Channel*>(handle->data);
  }

  void close() {
    if (std::exchange(closed_, true)) return;
    std::string().swap(waiting_);
    share_.set(0);
    uv_close(as_handle(socket_), [](uv_handle_t* handle) { of(handle).self_.reset(); });
  }

  // This happens within some stream's write(), so the handler hears of it later.
  void evict() {
    congested_ = true;
    close();
    loop_.deferred.emplace_back([self = self_] {
      if (self->handler_ != nullptr) self->handler_->on_closed();
    });
  }

  std::size_t allowance() const {
    const std::size_t in_all = loop_.unsent.bytes();
    const std::size_t crowded_bytes = loop_.unsent.bytes_max() / crowded_divisor;
    const std::size_t crowded_room_bytes = loop_.unsent.bytes_max() - crowded_bytes;
    if (in_all < crowded_bytes) return limits::connection_unsent_bytes_max;
    const std::size_t room = crowded_room_bytes - std::min(in_all, crowded_room_bytes);
    return std::clamp(std::min(room, written_ - unsent()) / crowded_allowance_divisor,
                      crowded_allowance_min, limits::connection_unsent_bytes_max);
  }

  // The events of one transaction may pass the whole budget, and must still get through.
  void account() {
    if (closed_) return;
    const std::size_t held = std::max(waiting_.size(), borrowed_) + sending_.size();
    share_.set(std::min(held, loop_.unsent.bytes_max() / 2));
  }

  void close_and_tell() {
    if (closed_) return;
    close();
    handler_->on_closed();
  }

  void update_reading() {
    const bool wanted = !ended_ && (!paused_ || finishing_);
    if (closed_ || wanted == std::exchange(reading_, wanted)) return;
    if (!wanted) {
      uv_read_stop(&socket_.stream);
      return;
    }
    const auto lend = [](uv_handle_t* handle, std::size_t, uv_buf_t* buffer) {
      *buffer = of(handle).read_buffer();
    };
    uv_read_start(&socket_.stream, lend, [](uv_stream_t* stream, ssize_t size, const uv_buf_t*) {
      of(stream).received(size);
    });
  }

  // After a read that fills the buffer, libuv would read again, up to 32 times. An empty buffer
  // ends that, so that a flood delays neither other streams nor its own first replies.
  uv_buf_t read_buffer() {
    return {loop_.input.data(), std::exchange(had_its_turn_, false) ? 0 : loop_.input.size()};
  }

  void received(ssize_t size) {
    if (size > 0) {
      had_its_turn_ = size == std::ssize(loop_.input);
      offer({loop_.input.data(), static_cast<std::size_t>(size)});
    } else if (size == UV_EOF) {
      ended_ = true;
      update_reading();
      if (finishing_) {
        flush();
      } else if (!offer_due_) {  // libuv may read in the very turn in which reading resumes.
        tell_end();
      }
    } else if (size < 0 && size != UV_ENOBUFS) {
      close_and_tell();
    }
  }

  bool takes_input() const { return !closed_ && !finishing_ && !paused_; }

  void tell_end() {
    if (ended_ && takes_input() && !std::exchange(end_told_, true)) handler_->on_end();
  }

  void offer(std::string_view fresh) {
    if (!takes_input()) return;
    if (unused_.empty()) {
      if (fresh.empty()) return;
      fresh.remove_prefix(handler_->on_data(fresh));
      unused_ = fresh;
      return;
    }
    unused_.append(fresh);
    unused_.erase(0, handler_->on_data(unused_));
    if (unused_.size() < unused_.capacity() / 4) unused_.shrink_to_fit();
  }

  void schedule_flush() {
    if (std::exchange(flush_due_, true)) return;
    loop_.flushes.emplace_back([self = self_] {
      self->flush_due_ = false;
      self->flush();
    });
  }

  void flush() {
    if (finishing_) std::string().swap(unused_);
    if (closed_ || !sending_.empty()) return;
    if (!waiting_.empty() && !send_waiting()) {
      close_and_tell();
      return;
    }
    account();
    if (finishing_) {
      if (sending_.empty()) linger();
    } else if (congested_ && unsent() <= allowance() / 2) {
      congested_ = false;
      handler_->on_writable();
    }
  }

  // A Unix socket keeps what was sent when it is closed. TCP waits for the peer's own end.
  void linger() {
    uv_os_fd_t descriptor = -1;
    uv_fileno(as_handle(socket_), &descriptor);
    if (ended_ || socket_.stream.type != UV_TCP || shutdown(descriptor, SHUT_WR) != 0) {
      close_and_tell();
    }
  }

  bool send_waiting() {
    borrowed_ = 0;
    const uv_buf_t all{waiting_.data(), waiting_.size()};
    const int sent = uv_try_write(&socket_.stream, &all, 1);
    if (sent < 0 && sent != UV_EAGAIN) return false;
    std::size_t done = sent < 0 ? 0 : static_cast<std::size_t>(sent);
    if (done == waiting_.size()) {
      loop_.spares.clear(waiting_);
      return true;
    }
    if (waiting_.size() - done < waiting_.capacity() / 4) {
      sending_.assign(waiting_, std::exchange(done, 0));
      loop_.spares.clear(waiting_);
    } else {
      sending_.swap(waiting_);
    }
    const uv_buf_t rest{sending_.data() + done, sending_.size() - done};
    return uv_write(&write_, &socket_.stream, &rest, 1, [](uv_write_t* request, int status) {
             of(request->handle).written(status);
           }) == 0;
  }

  void written(int status) {
    loop_.spares.clear(sending_);
    share_.note_progress();
    if (status < 0) {
      close_and_tell();
    } else {
      flush();
    }
  }

  Loop::State& loop_;
  BufferBudget::Share share_;
  std::shared_ptr<Channel> self_;  // libuv's share.
  Stream::Handler* handler_ = nullptr;
  Socket socket_{};
  uv_write_t write_{};

  std::string unused_;   // Input that the handler has left.
  std::string waiting_;  // Output that libuv has not seen.
  std::string sending_;  // Output that libuv is working on.
  std::size_t written_ = 0;
  std::size_t borrowed_ = 0;  // The size of a spare that `waiting_` keeps past the end of a turn.

  bool paused_ = false;
  bool reading_ = false;
  bool had_its_turn_ = false;
  bool offer_due_ = false;
  bool ended_ = false;
  bool end_told_ = false;
  bool flush_due_ = false;
  bool congested_ = false;
  bool finishing_ = false;
  bool closed_ = false;
};

class SocketStream final : public Stream {
 public:
  SocketStream(Loop::State& loop, Peer peer)
      : channel_(std::make_shared<Channel>(loop)), peer_(std::move(peer)) {}
  SocketStream(const SocketStream&) = delete;
  SocketStream& operator=(const SocketStream&) = delete;
  ~SocketStream() override { channel_->abandon(); }

  bool open(int descriptor, bool tcp) { return channel_->open(descriptor, tcp); }

  void start(Handler& handler) override { channel_->start(handler); }
  void pause() override { channel_->pause(); }
  void resume() override { channel_->resume(); }
  void write(std::string_view bytes) override { channel_->write(bytes); }
  std::size_t unsent() const override { return channel_->unsent(); }
  bool congested() const override { return channel_->congested(); }
  void finish() override { channel_->finish(); }
  Peer peer() const override { return peer_; }

 private:
  std::shared_ptr<Channel> channel_;
  Peer peer_;
};

}  // namespace

std::unique_ptr<Stream> open_stream(Loop::State& loop, int descriptor, bool tcp, Peer peer) {
  auto stream = std::make_unique<SocketStream>(loop, std::move(peer));
  if (!stream->open(descriptor, tcp)) return nullptr;
  return stream;
}

Result<std::unique_ptr<Stream>> dial(Loop& loop, const std::string& way) {
  const auto* address = reinterpret_cast<const sockaddr*>(way.data());
  const int descriptor = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (descriptor < 0 || (connect(descriptor, address, static_cast<socklen_t>(way.size())) != 0 &&
                         errno != EINPROGRESS)) {
    const int error = errno;
    ::close(descriptor);
    return fail(Code::Unavailable, uv_strerror(uv_translate_sys_error(error)));
  }
  if (auto stream = open_stream(loop.state(), descriptor, /*tcp=*/true)) return stream;
  return fail(Code::Unavailable, "the socket cannot be used");
}

}  // namespace sluice
