#include "net/native/server.h"

#include <fmt/core.h>

#include <utility>

#include "engine/model/limits.h"
#include "net/loop/descriptors.h"
#include "net/native/connection.h"

namespace sluice::native {

Server::Server(Loop& loop, service::Service& service, replication::Upstream* upstream)
    : loop_(loop), service_(service), upstream_(upstream) {}
Server::~Server() = default;

Result<Address> Server::listen(const Address& address, const ListenOptions& options) {
  auto listener = Listener::open(
      loop_, address,
      [this, is_unix = address.is_unix()](std::unique_ptr<Stream> stream) {
        take(std::move(stream), is_unix && accept_http_);
      },
      options);
  SLUICE_TRY(listener);
  return listeners_.emplace_back(*std::move(listener))->address();
}

void Server::accept(std::unique_ptr<Stream> stream) { take(std::move(stream), false); }

void Server::take(std::unique_ptr<Stream> stream, bool may_speak_http) {
  auto connection = std::make_unique<Connection>(*this, std::move(stream), may_speak_http);
  if (connections_.size() >= limits::connections_max) {
    connection->refuse({Code::Unavailable, fmt::format("it has {} connections; try again later",
                                                       limits::connections_max)});
  } else if (descriptors_left() != Descriptors::Plenty) {
    connection->refuse({Code::Unavailable,
                        "it has too few file descriptors for more connections; try again later"});
  }
  const Connection* const key = connection.get();
  connections_.emplace(key, std::move(connection));
}

void Server::close(std::function<void()> done) {
  on_closed_ = std::move(done);
  listeners_.clear();
  for (const auto& [key, connection] : connections_) connection->finish();
  report_if_closed();
}

void Server::forget(const Connection& connection) {
  connections_.erase(&connection);
  report_if_closed();
}

void Server::report_if_closed() {
  if (on_closed_ && connections_.empty()) loop_.defer(std::exchange(on_closed_, nullptr));
}

}  // namespace sluice::native
