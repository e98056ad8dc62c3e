#include "net/client/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace sluice::client {
namespace {

constexpr std::size_t read_bytes_min = std::size_t{64} * 1024;
constexpr std::size_t encrypt_bytes_max = 4 * tls::record_bytes_max;

// Probes find a peer that has vanished, within about half a minute.
void tune_tcp(int descriptor) {
  const auto set = [descriptor](int level, int option, int value) {
    setsockopt(descriptor, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace

int Socket::open(std::vector<std::string> ways) {
  close();
  ways_ = std::move(ways);
  return try_next_way(EDESTADDRREQ);
}

void Socket::start_tls(const tls::Context& context, const std::string& host,
                       std::string_view protocol) {
  tls_ = tls::Session::connect(context, host, encrypted_, protocol);
}

int Socket::try_next_way(int error) {
  while (!ways_.empty()) {
    if (descriptor_ >= 0) ::close(descriptor_);
    const std::string way = std::move(ways_.front());
    ways_.erase(ways_.begin());
    const auto* address = reinterpret_cast<const sockaddr*>(way.data());
    descriptor_ = ::socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor_ < 0) {
      error = errno;
      continue;
    }
    if (address->sa_family != AF_UNIX) tune_tcp(descriptor_);
    connecting_ = connect(descriptor_, address, static_cast<socklen_t>(way.size())) != 0;
    if (!connecting_ || errno == EINPROGRESS) return 0;
    error = errno;
  }
  return error;
}

void Socket::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  writable_ = true;
  output_.clear();
  output_sent_ = 0;
  bytes_sent_ = 0;
  input_begin_ = 0;
  input_end_ = 0;
  tls_.reset();
  tls_failure_.reset();
  encrypted_.clear();
}

void Socket::flush() {
  if (descriptor_ < 0 || connecting_ || !writable_) return;
  if (tls_) {
    flush_tls();
  } else if (!output_.empty()) {
    count_sent(send_some(unsent()));
  }
}

void Socket::flush_tls() {
  do {
    if (encrypted_.empty() && can_encrypt()) {
      const std::string_view piece = unsent().substr(0, encrypt_bytes_max);
      if (!tls_->send(piece, encrypted_)) shutdown(descriptor_, SHUT_RDWR);
      count_sent(piece.size());
    }
    if (!encrypted_.empty()) encrypted_.erase(0, send_some(encrypted_));
  } while (encrypted_.empty() && can_encrypt());
}

std::size_t Socket::send_some(std::string_view bytes) {
  const ssize_t sent = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (sent >= 0) return static_cast<std::size_t>(sent);
  writable_ = errno == EAGAIN || errno == EINTR;
  if (!writable_) shutdown(descriptor_, SHUT_RDWR);
  return 0;
}

void Socket::count_sent(std::size_t bytes) {
  bytes_sent_ += bytes;
  output_sent_ += bytes;
  if (output_sent_ > output_.size() / 2) output_.erase(0, std::exchange(output_sent_, 0));
}

pollfd Socket::interest() const {
  const bool to_write =
      writable_ && (tls_ ? !encrypted_.empty() || can_encrypt() : !output_.empty());
  return {descriptor_, static_cast<short>(to_write ? POLLIN | POLLOUT : POLLIN), 0};
}

int Socket::receive(short events) {
  if (std::exchange(connecting_, false)) {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(descriptor_, SOL_SOCKET, SO_ERROR, &error, &size);
    return error == 0 ? 0 : try_next_way(error);
  }
  if (events == POLLOUT) return 0;
  make_room(read_bytes_min);
  const ssize_t got = recv(descriptor_, input_.data() + input_end_, input_.size() - input_end_, 0);
  if (got < 0) return errno == EAGAIN || errno == EINTR ? 0 : errno;
  if (got == 0) return ECONNRESET;
  if (tls_) return decrypt(static_cast<std::size_t>(got));
  input_end_ += static_cast<std::size_t>(got);
  return 0;
}

// Replaces what has arrived after the input with what it means.
int Socket::decrypt(std::size_t arrived) {
  decrypted_.clear();
  const Result<> read =
      tls_->receive({input_.data() + input_end_, arrived}, decrypted_, encrypted_);
  if (!read) {
    send_some(encrypted_);
    tls_failure_ = read.error();
    return EPROTO;
  }
  make_room(decrypted_.size());
  input_end_ += decrypted_.copy(input_.data() + input_end_, decrypted_.size());
  return 0;
}

void Socket::make_room(std::size_t bytes) {
  if (input_begin_ > 0) {
    std::ranges::copy(input(), input_.begin());
    input_end_ -= std::exchange(input_begin_, 0);
  }
  if (input_.size() - input_end_ < bytes) input_.resize(2 * std::max(input_.size(), bytes));
}

}  // namespace sluice::client
