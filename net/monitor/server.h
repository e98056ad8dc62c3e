#pragma once

#include <functional>

#include "net/http/server.h"
#include "net/monitor/monitor.h"

namespace sluice::monitor {

// Serves the probes and the metrics to anyone, and nothing else. It has no session, and so no way
// to an object. It must not outlive the service or the monitor.
class Server {
 public:
  Server(Loop& loop, const service::Service& service, Monitor& monitor);

  Result<Address> listen(const Address& address);  // Returns the address with its real port.
  void close(std::function<void()> done) { server_.close(std::move(done)); }

 private:
  class Handler;

  const service::Service& service_;
  Monitor& monitor_;
  bool on_loopback_ = false;
  http::Server server_;
};

}  // namespace sluice::monitor
