#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "net/loop/buffer_budget.h"
#include "net/loop/stream.h"
#include "net/service/service.h"

namespace sluice::replication {
class Upstream;
}

namespace sluice::native {

class Connection;

// Serves the native protocol. It must not outlive what it is given.
class Server {
 public:
  Server(Loop& loop, service::Service& service,
         replication::Upstream* upstream = nullptr);  // Of a node.
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Adds a listener, and returns its address with the real port.
  Result<Address> listen(const Address& address, const ListenOptions& options = {});
  void accept(std::unique_ptr<Stream> stream);  // One that came in elsewhere.

  // What unfinished requests may hold in all. Before any listener is added.
  void limit_receiving(std::size_t bytes) { receiving_.set_bytes_max(bytes); }

  // Where the Kubernetes API is served, for clients that ask for the status.
  void set_http_address(std::string address, bool tls) {
    http_address_ = std::move(address);
    http_tls_ = tls;
  }

  // Takes the connections of a Unix socket that turn out to speak HTTP.
  void pass_http_to(std::function<void(std::unique_ptr<Stream>)> accept) {
    accept_http_ = std::move(accept);
  }

  // For when the service has drained: stops accepting, gives each connection a moment to take what
  // is unsent, closes it, and calls `done` from the loop.
  void close(std::function<void()> done);

  std::size_t connection_count() const { return connections_.size(); }
  // How many errors of each code it has sent.
  const std::map<Code, std::uint64_t>& refusals() const { return refusals_; }

 private:
  friend class Connection;

  void take(std::unique_ptr<Stream> stream, bool may_speak_http);
  void forget(const Connection& connection);
  void report_if_closed();

  Loop& loop_;
  service::Service& service_;
  replication::Upstream* upstream_;
  std::string http_address_;
  bool http_tls_ = false;
  std::function<void(std::unique_ptr<Stream>)> accept_http_;
  BufferBudget receiving_{limits::api_receiving_bytes_max};
  std::map<Code, std::uint64_t> refusals_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::unordered_map<const Connection*, std::unique_ptr<Connection>> connections_;
  std::function<void()> on_closed_;
};

}  // namespace sluice::native
