#pragma once

#include <uv.h>

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "net/loop/loop.h"
#include "net/loop/stream.h"

// What this folder's sources share. Nothing else includes it.
namespace sluice {

struct Loop::State {
  using Tasks = std::vector<std::function<void()>>;

  void end_turn();

  uv_loop_t loop{};
  uv_prepare_t before_sleep{};
  uv_async_t wake_up{};

  std::mutex posted_mutex;
  Tasks posted;
  Tasks deferred;
  Tasks flushes;  // They run after `deferred`, which may write.

  // Every stream reads into this, so an idle one holds no buffer.
  alignas(8) std::array<char, std::size_t{128} * 1024> input{};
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

// The connection that waits on `listener`, or null if it has gone.
std::unique_ptr<Stream> accept_stream(Loop::State& loop, uv_stream_t* listener);

}  // namespace sluice
