#include "net/replication/etcd/grpc_channel.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <nghttp2/nghttp2.h>

#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "engine/model/check.h"
#include "engine/model/syntax.h"

namespace sluice::replication {
namespace {

constexpr std::size_t prefix_bytes = 5;  // Whether the message is compressed, and its length.
// All that arrives is taken at once, so flow control would only add round trips.
constexpr std::int32_t window_bytes = 1 << 30;
constexpr std::size_t quoted_bytes_max = 400;

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

nghttp2_nv header_field(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

std::string with_prefix(std::string_view message) {
  std::string framed(prefix_bytes, '\0');
  const std::uint32_t length = htonl(static_cast<std::uint32_t>(message.size()));
  std::memcpy(framed.data() + 1, &length, sizeof length);
  return framed += message;
}

std::optional<std::string_view> take_message(std::string_view& bytes) {
  if (bytes.size() < prefix_bytes) return std::nullopt;
  std::uint32_t length = 0;
  std::memcpy(&length, bytes.data() + 1, sizeof length);
  length = ntohl(length);
  if (bytes.size() - prefix_bytes < length) return std::nullopt;
  const std::string_view message = bytes.substr(prefix_bytes, length);
  bytes.remove_prefix(prefix_bytes + length);
  return message;
}

}  // namespace

Result<> GrpcChannel::OpenCall::status() const {
  if (grpc_status == "0" && (is_answered || is_stream)) return {};
  if (!grpc_message.empty()) return fail(Code::Unavailable, printable(grpc_message));
  if (http_status.empty() || http_status == "200") {
    return fail(Code::Unavailable, "it has ended a call without an answer");
  }
  return fail(Code::Unavailable,
              fmt::format("it answers with HTTP status {}; this must be etcd's client port",
                          printable(http_status)));
}

struct GrpcChannel::Callbacks {
  // Null for a stream that is none of ours.
  static OpenCall* call_of(void* channel, std::int32_t stream) {
    auto& calls = static_cast<GrpcChannel*>(channel)->calls_;
    const auto found = calls.find(stream);
    return found == calls.end() ? nullptr : &found->second;
  }

  static ssize_t give_request(nghttp2_session* /*session*/, std::int32_t stream, std::uint8_t* out,
                              std::size_t room, std::uint32_t* flags,
                              nghttp2_data_source* /*source*/, void* channel) {
    OpenCall* call = call_of(channel, stream);
    if (call == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    const std::size_t size =
        call->request.copy(reinterpret_cast<char*>(out), room, call->request_sent);
    call->request_sent += size;
    if (call->request_sent == call->request.size()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (call->is_stream) *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    }
    return static_cast<ssize_t>(size);
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                       const std::uint8_t* name_bytes, std::size_t name_size,
                       const std::uint8_t* value_bytes, std::size_t value_size,
                       std::uint8_t /*flags*/, void* channel) {
    OpenCall* call = call_of(channel, frame->hd.stream_id);
    if (call == nullptr) return 0;
    const std::string_view name = as_text(name_bytes, name_size);
    const std::string_view value = as_text(value_bytes, value_size).substr(0, quoted_bytes_max);
    if (name == ":status") call->http_status = value;
    if (name == "grpc-status") call->grpc_status = value;
    if (name == "grpc-message") call->grpc_message = value;
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t stream,
                     const std::uint8_t* bytes, std::size_t size, void* channel) {
    OpenCall* call = call_of(channel, stream);
    if (call == nullptr || call->http_status != "200") return 0;
    std::string_view rest = call->received.append(as_text(bytes, size));
    while (const auto message = take_message(rest)) {
      call->is_answered = true;
      call->on_message(*message);
    }
    call->received.erase(0, call->received.size() - rest.size());
    return 0;
  }

  // nghttp2 would keep a stream that the server has ended for as long as its request is open.
  static int on_frame(nghttp2_session* session, const nghttp2_frame* frame, void* channel) {
    const std::int32_t stream = frame->hd.stream_id;
    if ((frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA) ||
        (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0) {
      return 0;
    }
    if (nghttp2_session_get_stream_local_close(session, stream) == 0) {
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, stream, NGHTTP2_CANCEL);
    }
    return on_close(session, stream, NGHTTP2_NO_ERROR, channel);
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t stream, std::uint32_t /*error*/,
                      void* channel) {
    const auto call = static_cast<GrpcChannel*>(channel)->calls_.extract(stream);
    if (call) call.mapped().on_end(call.mapped().status());
    return 0;
  }
};

Result<> GrpcChannel::open(const Address& address, const client::Credentials* tls) {
  close();
  SLUICE_TRY(connection_.open(address, tls, NGHTTP2_PROTO_VERSION_ID));
  scheme_ = tls != nullptr ? "https" : "http";
  authority_ = to_string(address);
  sent_before_ = bytes_sent();
  has_heard_ = false;

  nghttp2_session_callbacks* callbacks = nullptr;
  SLUICE_CHECK(nghttp2_session_callbacks_new(&callbacks) == 0);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::on_frame);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::on_close);
  SLUICE_CHECK(nghttp2_session_client_new(&session_, callbacks, this) == 0);
  nghttp2_session_callbacks_del(callbacks);

  const std::array<nghttp2_settings_entry, 2> settings{
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, window_bytes}}};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, window_bytes);
  return {};
}

void GrpcChannel::close() {
  connection_.close();
  nghttp2_session_del(std::exchange(session_, nullptr));
  calls_.clear();
}

bool GrpcChannel::is_usable() {
  while (session_ != nullptr) {
    pollfd arrived{interest().fd, POLLIN, 0};
    if (poll(&arrived, 1, 0) <= 0) return nghttp2_session_check_request_allowed(session_) != 0;
    std::ignore = receive(arrived.revents);
  }
  return false;
}

void GrpcChannel::start(GrpcCall call) {
  const std::array fields{
      header_field(":method", "POST"), header_field(":scheme", scheme_),
      header_field(":path", call.method), header_field(":authority", authority_),
      header_field("content-type", "application/grpc"), header_field("te", "trailers"),
      // A member that has no leader then says so at once.
      header_field("hasleader", "true"), header_field("token", call.token)};
  const nghttp2_data_provider body{{}, Callbacks::give_request};
  const std::int32_t stream =
      nghttp2_submit_request(session_, nullptr, fields.data(),
                             fields.size() - (call.token.empty() ? 1 : 0), &body, nullptr);
  if (stream < 0) return call.on_end(fail(Code::Unavailable, nghttp2_strerror(stream)));
  calls_.emplace(stream, OpenCall{.request = with_prefix(call.request),
                                  .is_stream = call.is_stream,
                                  .on_message = std::move(call.on_message),
                                  .on_end = std::move(call.on_end)});
}

Result<> GrpcChannel::exchange(Duration timeout) {
  SLUICE_TRY(write_frames());
  return read_frames(connection_.await_input(timeout));
}

Result<> GrpcChannel::send() {
  return write_frames().map([this] { connection_.send(); });
}

Result<> GrpcChannel::receive(short events) { return read_frames(connection_.receive(events)); }

Result<> GrpcChannel::write_frames() {
  if (session_ == nullptr) return fail(Code::Unavailable, "the connection was closed");
  const std::uint8_t* bytes = nullptr;
  ssize_t size = 0;
  while ((size = nghttp2_session_mem_send(session_, &bytes)) > 0) {
    connection_.write(as_text(bytes, size));
  }
  // nghttp2 ends a session in which the other side has broken the protocol.
  if (size == 0 && nghttp2_session_want_read(session_) != 0) return {};
  return broken({Code::Unavailable,
                 "it does not answer in gRPC; is this etcd's client port, or does it want https?"});
}

Result<> GrpcChannel::read_frames(const Result<>& arrived) {
  if (!arrived) {
    // A member that wants TLS hangs up on anything else.
    const bool hung_up = scheme_ == "http" && !has_heard_ && bytes_sent() > sent_before_ &&
                         arrived.error().code != Code::Timeout;
    return broken(
        {arrived.error().code, arrived.error().message + (hung_up ? "; does it want https?" : "")});
  }
  const std::string_view input = connection_.input();
  has_heard_ |= !input.empty();
  const ssize_t used = nghttp2_session_mem_recv(
      session_, reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  if (used < 0) return broken({Code::Unavailable, nghttp2_strerror(static_cast<int>(used))});
  connection_.consume(input.size());
  return {};
}

tl::unexpected<Error> GrpcChannel::broken(Error cause) {
  close();
  return tl::unexpected(std::move(cause));
}

}  // namespace sluice::replication
