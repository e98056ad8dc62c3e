#include "tests/support/sockets.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <stdexcept>
#include <utility>

#include "net/address/address.h"

namespace sluice::test {
namespace {

// Calls connect or bind on a new socket. Returns -1 if that fails. Linux restarts no call on a
// socket with a time limit, and the end of a newer libuv's io_uring interrupts its thread, so each
// call here is retried.
int open_socket(const std::string& address, decltype(connect) attach) {
  const std::string way = parse_address(address).and_then(resolve).value().front();
  const auto* target = reinterpret_cast<const sockaddr*>(way.data());
  const int descriptor = socket(target->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const timeval wait_limit{.tv_sec = 60};
  setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &wait_limit, sizeof wait_limit);
  setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &wait_limit, sizeof wait_limit);
  const auto size = static_cast<socklen_t>(way.size());
  if (TEMP_FAILURE_RETRY(attach(descriptor, target, size)) == 0) return descriptor;
  close(descriptor);
  return -1;
}

bool send_all_bytes(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::string receive_some_bytes(int descriptor) {
  std::array<char, 65536> buffer;
  const ssize_t got = TEMP_FAILURE_RETRY(recv(descriptor, buffer.data(), buffer.size(), 0));
  if (got < 0 && errno == EAGAIN) throw std::runtime_error("nothing arrived on the socket");
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0))};
}

}  // namespace

RawSocket::RawSocket(const std::string& address) : descriptor_(open_socket(address, connect)) {
  if (descriptor_ < 0) throw std::runtime_error("cannot connect to " + address);
}

RawSocket::~RawSocket() { close(descriptor_); }

bool RawSocket::send(std::string_view bytes) const { return send_all_bytes(descriptor_, bytes); }
std::string RawSocket::receive() const { return receive_some_bytes(descriptor_); }

std::string RawSocket::receive_all() const {
  std::string all;
  for (std::string some; !(some = receive()).empty();) all += some;
  return all;
}

Proxy::Proxy(std::string server)
    : listener_(open_socket(address(), bind)), server_(std::move(server)) {
  if (listen(listener_, SOMAXCONN) != 0) throw std::runtime_error("cannot listen on " + address());
  thread_ = std::thread([this] { serve(); });
}

Proxy::~Proxy() {
  shutdown(listener_, SHUT_RDWR);
  thread_.join();
  close(listener_);
}

void Proxy::redirect(std::string server) {
  const std::lock_guard lock(mutex_);
  server_ = std::move(server);
}

void Proxy::serve() {
  for (;;) {
    const int client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    if (client < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (client < 0) return;
    std::unique_lock lock(mutex_);
    const int server = open_socket(server_, connect);
    lock.unlock();

    // The listener hangs up when the proxy is destroyed.
    std::array<pollfd, 3> ends{{{client, POLLIN, 0}, {server, POLLIN, 0}, {listener_, 0, 0}}};
    while (server >= 0 && poll(ends.data(), ends.size(), -1) > 0 && ends[2].revents == 0) {
      if (ends[0].revents != 0 && !pass(client, server, requests_left_)) break;
      if (ends[1].revents != 0 && !pass(server, client, responses_left_)) break;
    }
    close(client);
    close(server);
  }
}

bool Proxy::pass(int from, int to, std::atomic<long>& left) {
  std::string bytes = receive_some_bytes(from);
  if (bytes.empty()) return false;
  const long allowed = left;
  const bool cut = allowed >= 0 && allowed < std::ssize(bytes);
  if (cut) {
    bytes.resize(static_cast<std::size_t>(allowed));
    left = -1;
    ++cuts_;
  } else if (allowed >= 0) {
    left -= std::ssize(bytes);
  }
  return send_all_bytes(to, bytes) && !cut;
}

}  // namespace sluice::test
