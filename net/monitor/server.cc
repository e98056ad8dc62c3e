#include "net/monitor/server.h"

#include "net/kube/authenticator.h"
#include "net/kube/status.h"
#include "net/monitor/probes.h"

namespace sluice::monitor {
namespace {

// Strangers may connect, and each scrape that is not read holds a connection's worth of bytes.
constexpr std::size_t connections_max = 256;

}  // namespace

class Server::Handler final : public http::Handler {
 public:
  Handler(Server& server, http::Responder& responder) : server_(server), responder_(responder) {}

  void on_request(const http::Message& message) override {
    scrape_.reset();
    if (const std::optional<http::Response> response = dispatch(message)) {
      responder_.respond(*response);
    }
  }

  void on_writable() override {
    if (scrape_) scrape_->on_writable();
  }

 private:
  // Empty if the response is under way.
  std::optional<http::Response> dispatch(const http::Message& message) {
    // Beyond loopback, the Host is whatever name leads here.
    if (const auto refusal =
            server_.on_loopback_ ? kube::check_site(message, false) : std::nullopt) {
      return kube::describe_refusal(*refusal);
    }
    Result<http::Target> target = http::parse_target(message.target);
    if (!target) return kube::failure(400, target.error().message);
    const kube::Request request{message, std::move(*target)};
    if (auto answer = answer_probe(request, server_.service_)) return answer;
    if (!reads_metrics(request)) {
      return kube::failure(404, "this port serves only GET /metrics, /readyz, /healthz and /livez");
    }
    scrape_ = server_.monitor_.scrape(responder_);
    return std::nullopt;
  }

  Server& server_;
  http::Responder& responder_;
  std::unique_ptr<kube::Job> scrape_;
};

Server::Server(Loop& loop, const service::Service& service, Monitor& monitor)
    : service_(service),
      monitor_(monitor),
      server_(loop, {.make_handler =
                         [this](http::Responder& responder) {
                           return std::make_unique<Handler>(*this, responder);
                         },
                     .describe = kube::describe_refusal,
                     .connections_max = connections_max,
                     .receiving_bytes_max = limits::mib}) {}

Result<Address> Server::listen(const Address& address) {
  on_loopback_ = is_loopback(address);
  return server_.listen(address);
}

}  // namespace sluice::monitor
