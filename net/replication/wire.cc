#include "net/replication/wire.h"

#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <system_error>

namespace sluice::replication {

void pause(Duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
}

Result<> Wire::open(const Address& address, const client::Credentials* tls) {
  close();
  if (const Result<> read = tls != nullptr ? keyring_.refresh(*tls) : Result<>(); !read) {
    return broken(read.error().message);
  }
  auto ways = resolve(address);
  if (!ways) return broken(ways.error().message);
  if (const int error = socket_.open(*std::move(ways))) {
    return broken(std::generic_category().message(error));
  }
  if (tls != nullptr) socket_.start_tls(keyring_.context(), address.host);
  open_ = true;
  return {};
}

void Wire::close() {
  bytes_sent_ += socket_.bytes_sent();
  socket_.close();
  open_ = false;
}

Result<> Wire::await_input(Duration timeout) {
  // Counted in slices and not by the clock, so that a process that was frozen blames nobody.
  constexpr std::chrono::milliseconds slice(100);
  const std::size_t had = input().size();
  for (Duration idle{}; input().size() == had;) {
    if (stop_.stop_requested()) return broken("the node has stopped waiting");
    if (idle >= timeout) return broken("no answer within " + format_duration(timeout));
    send();
    pollfd watched = interest();
    const bool moved = poll(&watched, 1, static_cast<int>(slice.count())) > 0;
    if (moved) SLUICE_TRY(receive(watched.revents));
    idle = moved ? Duration{} : idle + slice;
  }
  return {};
}

Result<> Wire::receive(short events) {
  const int error = socket_.receive(events);
  if (error == 0) return {};
  if (const std::optional<Error>& failure = socket_.tls_failure()) return broken(failure->message);
  return broken(error == ECONNRESET ? "the connection was closed"
                                    : std::generic_category().message(error));
}

tl::unexpected<Error> Wire::broken(std::string cause) {
  close();
  return fail(Code::Unavailable, std::move(cause));
}

}  // namespace sluice::replication
