#pragma once

#include <uv.h>

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "net/loop/buffer_budget.h"
#include "net/loop/loop.h"
#include "net/loop/stream.h"

// What this folder's sources share. Nothing else includes it.
namespace sluice {

// Emptied buffers that the streams share, so that a busy one need not grow its own anew in each
// turn, and an idle one holds none. They may be large, so none is kept past the end of a turn
// unless it is mostly full or is counted in full.
class SpareBuffers {
 public:
  void append(std::string& buffer, std::string_view bytes) {
    if (buffer.empty() && !spares_.empty()) {
      buffer = std::move(spares_.back());
      spares_.pop_back();
      bytes_ -= buffer.capacity();
    }
    buffer.append(bytes);
  }

  void clear(std::string& buffer) {
    std::string emptied;
    emptied.swap(buffer);
    emptied.clear();
    if (emptied.capacity() <= buffer.capacity() || bytes_ + emptied.capacity() > bytes_max) return;
    bytes_ += emptied.capacity();
    spares_.push_back(std::move(emptied));
  }

 private:
  static constexpr std::size_t bytes_max = std::size_t{8} << 20;

  std::vector<std::string> spares_;
  std::size_t bytes_ = 0;
};

struct Loop::State {
  using Tasks = std::vector<std::function<void()>>;

  void end_turn();
  std::chrono::nanoseconds busy_clock();  // It stands still while the loop waits.

  BufferBudget unsent{limits::unsent_bytes_max};  // First, since tasks may own streams.
  uv_loop_t loop{};
  uv_prepare_t before_sleep{};
  uv_async_t wake_up{};

  std::mutex posted_mutex;
  Tasks posted;
  Tasks deferred;
  Tasks flushes;  // They run after `deferred`, which may write.

  std::function<void(Duration)> on_turn;
  std::chrono::nanoseconds turn_began{};

  alignas(8) std::array<char, std::size_t{64} * 1024> input{};  // Every stream reads into this.
  SpareBuffers spares;
};

template <class Handle>
uv_handle_t* as_handle(Handle& handle) {
  return reinterpret_cast<uv_handle_t*>(&handle);
}

// libuv uses a handle until the end of the turn in which it is closed, so its owner lives as long.
template <class Owner>
void close_and_delete(Owner* owner) {
  uv_close(as_handle(owner->handle),
           [](uv_handle_t* closed) { delete static_cast<Owner*>(closed->data); });
}

union Socket {
  uv_stream_t stream;
  uv_pipe_t pipe;
  uv_tcp_t tcp;
};

// Takes over a connected socket. Null if libuv cannot use it.
std::unique_ptr<Stream> open_stream(Loop::State& loop, int descriptor, bool tcp, Peer peer = {});

}  // namespace sluice
