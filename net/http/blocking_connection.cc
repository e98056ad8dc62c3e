#include "net/http/blocking_connection.h"

#include <cerrno>
#include <system_error>

namespace sluice::http {

Result<> BlockingConnection::open(const Address& address, const client::Credentials* tls,
                                  std::string_view protocol) {
  close();
  if (const Result<> read = tls != nullptr ? keyring_.refresh(*tls) : Result<>(); !read) {
    return broken(read.error().message);
  }
  auto ways = resolve(address);
  if (!ways) return broken(ways.error().message);
  if (const int error = socket_.open(*std::move(ways))) {
    return broken(std::generic_category().message(error));
  }
  if (tls != nullptr) socket_.start_tls(keyring_.context(), address.host, protocol);
  open_ = true;
  return {};
}

void BlockingConnection::close() {
  bytes_sent_ += socket_.bytes_sent();
  socket_.close();
  open_ = false;
}

Result<> BlockingConnection::await_sent(Duration timeout) {
  for (send(); socket_.is_connecting() || socket_.bytes_sent() < socket_.bytes_queued(); send()) {
    // An early answer stays in the socket, where a caller that polls will see it.
    const bool can_send = socket_.is_connecting() || (interest().events & POLLOUT) != 0;
    SLUICE_TRY(await_event(can_send ? POLLOUT : POLLIN, timeout));
  }
  return {};
}

Result<> BlockingConnection::await_input(Duration timeout) {
  for (const std::size_t had = input().size(); input().size() == had;) {
    if (!stop_.stop_requested()) send();
    SLUICE_TRY(await_event(interest().events, timeout));
  }
  return {};
}

// Time is counted in slices and not by the clock, so that a process that was frozen blames nobody.
Result<> BlockingConnection::await_event(short events, Duration timeout) {
  constexpr std::chrono::milliseconds slice(100);
  if (!open_) return broken("the connection was closed");
  for (Duration idle{};; idle += slice) {
    if (stop_.stop_requested()) return broken("the node has stopped waiting");
    if (idle >= timeout)
      return broken("no answer within " + format_duration(timeout), Code::Timeout);
    pollfd watched{interest().fd, events, 0};
    if (poll(&watched, 1, static_cast<int>(slice.count())) > 0) return receive(watched.revents);
  }
}

Result<> BlockingConnection::receive(short events) {
  const int error = socket_.receive(events);
  if (error == 0) return {};
  if (const std::optional<Error>& failure = socket_.tls_failure()) return broken(failure->message);
  return broken(error == ECONNRESET ? "the connection was closed"
                                    : std::generic_category().message(error));
}

tl::unexpected<Error> BlockingConnection::broken(std::string cause, Code code) {
  close();
  return fail(code, std::move(cause));
}

}  // namespace sluice::http
