#include "tools/bench/peers/grpc.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "tools/bench/peers/peer.h"

namespace sluice::bench {
namespace {

constexpr std::size_t prefix_bytes = 5;  // Whether the message is compressed, and its length.
constexpr std::int32_t window_bytes = 1 << 30;

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

nghttp2_nv header_field(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

tl::unexpected<Error> socket_failure() {
  return fail(Code::Unavailable, std::generic_category().message(errno));
}

}  // namespace

struct GrpcChannel::Callbacks {
  static GrpcChannel& of(void* channel) { return *static_cast<GrpcChannel*>(channel); }

  static ssize_t give_request(nghttp2_session* /*session*/, std::int32_t stream, std::uint8_t* out,
                              std::size_t room, std::uint32_t* flags,
                              nghttp2_data_source* /*source*/, void* channel) {
    Call& call = of(channel).calls_.at(stream);
    const std::size_t size = call.unsent.copy(reinterpret_cast<char*>(out), room);
    call.unsent.erase(0, size);
    if (call.unsent.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (call.shape == Shape::Stream) *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    }
    return static_cast<ssize_t>(size);
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t stream,
                     const std::uint8_t* bytes, std::size_t size, void* channel) {
    Call& call = of(channel).calls_.at(stream);
    std::string_view rest = call.received.append(as_text(bytes, size));
    while (rest.size() >= prefix_bytes) {
      std::uint32_t length = 0;
      std::memcpy(&length, rest.data() + 1, sizeof length);
      length = ntohl(length);
      if (rest.size() - prefix_bytes < length) break;
      call.answered = true;
      of(channel).note(call.on_message(rest.substr(prefix_bytes, length)));
      rest.remove_prefix(prefix_bytes + length);
    }
    call.received.erase(0, call.received.size() - rest.size());
    return 0;
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                       const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
                       std::size_t value_size, std::uint8_t /*flags*/, void* channel) {
    if (as_text(name, name_size) == "grpc-message" && value_size > 0) {
      of(channel).note(fail(Code::Unavailable, std::string(as_text(value, value_size))));
    }
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t stream, std::uint32_t /*error*/,
                      void* channel) {
    const auto call = of(channel).calls_.extract(stream);
    if (!call.mapped().answered || call.mapped().shape == Shape::Stream) {
      of(channel).note(fail(Code::Unavailable, "a call has ended early"));
    }
    return 0;
  }
};

Result<std::unique_ptr<GrpcChannel>> GrpcChannel::connect(std::uint16_t port) {
  std::unique_ptr<GrpcChannel> channel(
      new GrpcChannel(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const int on = 1;
  if (setsockopt(channel->descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      ::connect(channel->descriptor_, reinterpret_cast<const sockaddr*>(&address),
                sizeof address) != 0) {
    return socket_failure();
  }
  return channel;
}

GrpcChannel::GrpcChannel(int descriptor)
    : descriptor_(descriptor), input_(std::size_t{256} << 10, '\0') {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_session_callbacks_new(&callbacks);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::on_data);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::on_header);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::on_close);
  nghttp2_session_client_new(&session_, callbacks, this);
  nghttp2_session_callbacks_del(callbacks);

  const nghttp2_settings_entry window{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, window_bytes};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &window, 1);
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, window_bytes);
}

GrpcChannel::~GrpcChannel() {
  nghttp2_session_del(session_);
  close(descriptor_);
}

void GrpcChannel::call(std::string_view method, std::string_view request, OnMessage on_message,
                       Shape shape) {
  const std::array fields{header_field(":method", "POST"),
                          header_field(":scheme", "http"),
                          header_field(":path", method),
                          header_field(":authority", "localhost"),
                          header_field("content-type", "application/grpc"),
                          header_field("te", "trailers")};
  const nghttp2_data_provider body{{}, Callbacks::give_request};
  const std::int32_t stream =
      nghttp2_submit_request(session_, nullptr, fields.data(), fields.size(), &body, nullptr);
  if (stream < 0) return note(fail(Code::Unavailable, nghttp2_strerror(stream)));

  std::string framed(prefix_bytes, '\0');
  const std::uint32_t length = htonl(static_cast<std::uint32_t>(request.size()));
  std::memcpy(framed.data() + 1, &length, sizeof length);
  framed.append(request);
  calls_.emplace(stream, Call{std::move(framed), {}, std::move(on_message), shape});
}

Result<> GrpcChannel::exchange() {
  SLUICE_TRY(flush());
  pollfd socket{descriptor_, static_cast<short>(output_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
  SLUICE_TRY(await_any({&socket, 1}));
  if ((socket.revents & ~POLLOUT) == 0) return result_;
  const ssize_t got = recv(descriptor_, input_.data(), input_.size(), 0);
  if (got < 0) return socket_failure();
  if (got == 0) return fail(Code::Unavailable, "it has closed the connection");
  const ssize_t used =
      nghttp2_session_mem_recv(session_, reinterpret_cast<const std::uint8_t*>(input_.data()), got);
  if (used < 0) return fail(Code::Malformed, nghttp2_strerror(static_cast<int>(used)));
  return result_;
}

Result<> GrpcChannel::flush() {
  const std::uint8_t* bytes = nullptr;
  for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_, &bytes)) > 0;) {
    output_.append(as_text(bytes, size));
  }
  if (output_.empty()) return result_;
  const ssize_t sent =
      send(descriptor_, output_.data(), output_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN) return socket_failure();
  if (sent > 0) output_.erase(0, sent);
  return result_;
}

void GrpcChannel::note(Result<> result) {
  if (result_) result_ = std::move(result);
}

}  // namespace sluice::bench
