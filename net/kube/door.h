#pragma once

#include <functional>

#include "net/http/server.h"
#include "net/service/service.h"

namespace sluice::kube {

// Serves the Kubernetes API, as docs/kubernetes.md describes it. It must not outlive the service.
class Door {
 public:
  Door(Loop& loop, service::Service& service);

  // Returns the address with its real port. Without TLS, whoever can reach it is an admin.
  Result<Address> listen(const Address& address, const ListenOptions& options = {}) {
    return server_.listen(address, options);
  }

  // Stops accepting, sends what is unsent for a bounded time, closes every connection and calls
  // `done` in a later turn.
  void close(std::function<void()> done) { server_.close(std::move(done)); }

 private:
  http::Server server_;
};

}  // namespace sluice::kube
