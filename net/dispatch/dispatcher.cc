#include "net/dispatch/dispatcher.h"

#include <utility>

#include "net/dispatch/forwarder.h"
#include "net/dispatch/namespace_wait.h"
#include "net/kube/authenticator.h"
#include "net/kube/handlers.h"
#include "net/kube/status.h"
#include "net/monitor/probes.h"
#include "net/rest/routes.h"
#include "net/service/observer.h"
#include "net/web/overview.h"
#include "net/web/page.h"

namespace sluice::dispatch {
namespace {

service::Need need_of(const kube::Request& request, bool is_own, bool is_caught_up) {
  if (is_own || !http::is_read(request.message.method)) return {.leader = true};
  service::Need need{.even_if_unready = true};
  if (is_caught_up) {
    need.revision = Revision{};
  } else if (!request.parameter("resourceVersion").empty()) {
    // A read that names a revision asks for nothing newer than that.
    if (const Result<Revision> named = request.resource_version()) need.revision = *named;
  }
  return need;
}

class Dispatcher final : public http::Handler {
 public:
  Dispatcher(Loop& loop, service::Service& service, monitor::Monitor& monitor,
             replication::Upstream* upstream, http::Responder& responder)
      : loop_(loop),
        service_(service),
        monitor_(monitor),
        responder_(responder),
        authenticator_(service, responder) {
    if (upstream != nullptr) forwarder_.emplace(*upstream, responder);
  }

  // The body of an unknown client is not worth the memory.
  std::optional<http::Refusal> screen(const http::Message& head) override {
    job_.reset();
    return authenticator_.identify(head);
  }

  void on_request(const http::Message& message) override {
    job_.reset();
    has_waited_ = false;
    serve(message, /*is_caught_up=*/false);
  }

  void on_writable() override {
    if (job_) job_->on_writable();
  }

 private:
  void serve(const http::Message& message, bool is_caught_up) {
    if (const auto response = dispatch(message, is_caught_up)) responder_.respond(*response);
  }

  // Empty if the response is under way.
  std::optional<http::Response> dispatch(const http::Message& message, bool is_caught_up) {
    // The cluster has rules of its own for browsers.
    const bool is_proxied = authenticator_.is_front_proxy();
    if (const auto refusal = kube::check_site(message, authenticator_.uses_tls());
        refusal && !is_proxied) {
      service_.observer().on_refused(responder_.peer(), {}, {Code::Forbidden, refusal->reason});
      return kube::describe_refusal(*refusal);
    }
    Result<http::Target> target = http::parse_target(message.target);
    if (!target) return kube::failure(400, target.error().message);
    const kube::Request request{message, std::move(*target)};
    // Probes need no credentials, since a kubelet has none.
    if (auto answer = monitor::answer_probe(request, service_)) return answer;
    if (auto file = web::find_page_file(request)) return file;
    if (const auto refusal = authenticator_.identify(message))
      return kube::describe_refusal(*refusal);

    const std::optional<kube::Route> route = kube::find_route(request.target.path);
    const kube::Audience audience = is_proxied ? kube::Audience::Cluster : kube::Audience::Client;
    // Its RBAC speaks for nothing else.
    if (is_proxied && !(route && route->resource.is_kueue())) {
      return kube::serve_other_path(request, audience);
    }
    if (monitor::reads_metrics(request)) return send_metrics();
    const bool is_rest = rest::has_route(request);
    if (!route && !is_rest && !web::asks_for_overview(request))
      return kube::serve_other_path(request, audience);
    const bool may_wait = is_rest && rest::may_wait(request);
    if (may_wait) responder_.end_with_client();
    const bool is_own = is_rest || (route && route->is_own_subresource());
    switch (service_.route(need_of(request, is_own, is_caught_up))) {
      case service::Destination::Refused:
        return kube::failure(503, service_.health().reason);
      case service::Destination::Leader:
        return forward(message, may_wait);
      case service::Destination::HereAfterCatchUp:
        return catch_up(message);
      case service::Destination::Here:
        break;
    }

    if (is_rest) {
      return rest::serve({loop_, service_, authenticator_.session(), responder_, job_}, request);
    }
    if (route) {
      if (is_proxied && waits_for_namespace(request, *route)) return std::nullopt;
      return kube::serve_resource(
          {loop_, service_, authenticator_.session(), responder_, job_, audience}, request, *route);
    }
    web::serve_overview({loop_, service_, authenticator_.session(), responder_, job_}, request);
    return std::nullopt;
  }

  bool waits_for_namespace(const kube::Request& request, const kube::Route& route) {
    service::Session& session = authenticator_.session();
    if (std::exchange(has_waited_, true) || !must_wait_for_namespace(session, request, route)) {
      return false;
    }
    job_ = wait_for_namespace(loop_, session, route.key.ns, [this, message = request.message] {
      serve(message, /*is_caught_up=*/false);
    });
    return true;
  }

  std::optional<http::Response> forward(const http::Message& message, bool may_wait) {
    const Result<> sent = forwarder_->forward(message, may_wait);
    return sent ? std::nullopt : std::optional(kube::failure(sent.error()));
  }

  std::optional<http::Response> catch_up(const http::Message& message) {
    authenticator_.session().catch_up([this, message](const Result<>& caught_up) {
      if (!caught_up) return responder_.respond(kube::failure(caught_up.error()));
      serve(message, /*is_caught_up=*/true);
    });
    return std::nullopt;
  }

  std::optional<http::Response> send_metrics() {
    const Result<> allowed = authenticator_.permissions().may_read_all("read the metrics");
    if (!allowed) {
      service_.observer().on_refused(responder_.peer(), authenticator_.permissions().name,
                                     allowed.error());
      return kube::failure(403, allowed.error().message);
    }
    job_ = monitor_.scrape(responder_);
    return std::nullopt;
  }

  Loop& loop_;
  service::Service& service_;
  monitor::Monitor& monitor_;
  http::Responder& responder_;
  kube::Authenticator authenticator_;
  std::optional<Forwarder> forwarder_;
  std::unique_ptr<kube::Job> job_;
  bool has_waited_ = false;  // For the namespace of this request.
};

}  // namespace

http::ServerOptions handlers(Loop& loop, service::Service& service, monitor::Monitor& monitor,
                             replication::Upstream* upstream) {
  return {.make_handler =
              [&loop, &service, &monitor, upstream](http::Responder& responder) {
                return std::make_unique<Dispatcher>(loop, service, monitor, upstream, responder);
              },
          .describe = kube::describe_refusal};
}

}  // namespace sluice::dispatch
