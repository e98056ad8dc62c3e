#include "net/http/client.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "engine/model/limits.h"

namespace sluice::http {
namespace {

tl::unexpected<Error> socket_failure() {
  if (errno == EAGAIN) return fail(Code::Timeout, "the HTTP server does not answer");
  return fail(Code::Unavailable,
              "the HTTP connection failed: " + std::generic_category().message(errno));
}

}  // namespace

std::string format_request(std::string_view method, std::string_view target,
                           std::string_view headers, std::string_view body, std::string_view host) {
  return fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nContent-Length: {}\r\n{}\r\n{}", method, target,
                     host, body.size(), headers, body);
}

Result<std::unique_ptr<Client>> Client::connect(const Address& address, Duration timeout) {
  const auto resolved = resolve(address);
  SLUICE_TRY(resolved);
  const std::string& bytes = resolved->front();
  sockaddr_storage peer{};
  std::memcpy(&peer, bytes.data(), bytes.size());

  const int descriptor = socket(peer.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return socket_failure();
  std::unique_ptr<Client> client(new Client(descriptor));
  const timeval limit{timeout.count() / 1'000'000, timeout.count() % 1'000'000};
  setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  const int on = 1;
  if (!address.is_unix()) setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (::connect(descriptor, reinterpret_cast<sockaddr*>(&peer),
                static_cast<socklen_t>(bytes.size())) != 0) {
    return socket_failure();
  }
  return client;
}

Client::~Client() { close(descriptor_); }

Result<> Client::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return socket_failure();
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return {};
}

Result<> Client::read() {
  if (unparsed_.empty()) {
    std::array<char, 64 * limits::kib> buffer;
    const ssize_t size = recv(descriptor_, buffer.data(), buffer.size(), 0);
    if (size == 0) return fail(Code::Unavailable, "the HTTP server closed the connection");
    if (size < 0) return errno == EINTR ? Result<>() : socket_failure();
    unparsed_.assign(buffer.data(), static_cast<std::size_t>(size));
  }
  unparsed_.erase(0, parser_.feed(unparsed_));
  if (parser_.stage() != Parser::Stage::Refused) return {};
  return fail(Code::Malformed, parser_.refusal().reason);
}

Result<Message> Client::receive() {
  while (parser_.stage() != Parser::Stage::Complete) SLUICE_TRY(read());
  Message message = std::move(parser_.message());
  parser_.reset();
  return message;
}

Result<Message> Client::call(std::string_view request) {
  SLUICE_TRY(send(request));
  return receive();
}

Result<std::optional<std::string>> Client::receive_line() {
  std::string& body = parser_.message().body;
  while (body.find('\n') == std::string::npos) {
    if (parser_.stage() == Parser::Stage::Complete) {
      parser_.reset();
      return std::nullopt;
    }
    SLUICE_TRY(read());
  }
  std::string line = body.substr(0, body.find('\n'));
  body.erase(0, line.size() + 1);
  return line;
}

}  // namespace sluice::http
