#pragma once

#include <functional>
#include <memory>

#include "net/http/server.h"
#include "net/kube/call.h"
#include "net/service/service.h"

namespace sluice::kube {

// Begins the response to GET /metrics.
using Scrape = std::function<std::unique_ptr<Job>(http::Responder&)>;

// Serves the Kubernetes API, as docs/kubernetes.md describes it. It must not outlive the service.
class Door {
 public:
  Door(Loop& loop, service::Service& service, Scrape scrape);

  // Returns the address with its real port. Without TLS, whoever can reach it is an admin.
  Result<Address> listen(const Address& address, const ListenOptions& options = {}) {
    return server_.listen(address, options);
  }

  // Stops accepting, sends what is unsent for a bounded time, closes every connection and calls
  // `done` in a later turn.
  void close(std::function<void()> done) { server_.close(std::move(done)); }

  const http::Server& server() const { return server_; }

 private:
  Scrape scrape_;
  http::Server server_;
};

}  // namespace sluice::kube
