#pragma once

#include <functional>
#include <memory>

#include "net/http/server.h"
#include "net/kube/call.h"
#include "net/service/service.h"

namespace sluice::cluster {
class Upstream;
}

namespace sluice::kube {

// Begins the response to GET /metrics.
using Scrape = std::function<std::unique_ptr<Job>(http::Responder&)>;

// Serves the Kubernetes API, as docs/kubernetes.md describes it. It must not outlive the service.
class Door {
 public:
  // A node of a group has an upstream.
  Door(Loop& loop, service::Service& service, Scrape scrape, cluster::Upstream* upstream = nullptr);

  // Returns the address with its real port.
  Result<Address> listen(const Address& address, const ListenOptions& options = {}) {
    return server_.listen(address, options);
  }
  void accept(std::unique_ptr<Stream> stream) { server_.accept(std::move(stream)); }

  // Stops accepting, sends what is unsent for a bounded time, closes every connection and calls
  // `done` in a later turn.
  void close(std::function<void()> done) { server_.close(std::move(done)); }

  const http::Server& server() const { return server_; }

 private:
  Scrape scrape_;
  http::Server server_;
};

}  // namespace sluice::kube
