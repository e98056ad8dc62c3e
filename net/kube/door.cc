#include "net/kube/door.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"
#include "net/kube/discovery.h"
#include "net/kube/forwarder.h"
#include "net/kube/list.h"
#include "net/kube/own_routes.h"
#include "net/kube/page.h"
#include "net/kube/probes.h"
#include "net/kube/status.h"
#include "net/kube/visitor.h"
#include "net/kube/watch.h"
#include "net/kube/write.h"

namespace sluice::kube {
namespace {

bool allows(const Route& route, std::string_view method) {
  if (is_read(method)) return true;
  switch (route.part) {
    case Part::Collection:
      return !route.spans_namespaces() &&
             (method == "POST" || (method == "DELETE" && route.key.kind != Kind::Namespace));
    case Part::Object:
      return method == "PUT" || method == "PATCH" || method == "DELETE";
    case Part::Status:
      return method == "PUT" || method == "PATCH";
    case Part::PendingWorkloads:
      break;
  }
  return false;
}

http::Response no_such_path(const Request& request) {
  std::string_view target = request.message.target;
  return failure(404, fmt::format("sluice does not serve {} {}", request.message.method,
                                  printable(take_until(target, '?').substr(0, 256))));
}

class Dispatcher final : public http::Handler {
 public:
  Dispatcher(Loop& loop, service::Service& service, const Scrape& scrape,
             cluster::Upstream* upstream, http::Responder& responder)
      : loop_(loop),
        service_(service),
        scrape_(scrape),
        responder_(responder),
        visitor_(service, responder) {
    if (upstream != nullptr) forwarder_.emplace(*upstream, responder);
  }

  // A stranger's body is not worth the memory.
  std::optional<http::Refusal> screen(const http::Message& head) override {
    job_.reset();
    return visitor_.identify(head);
  }

  void on_request(const http::Message& message) override {
    job_.reset();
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
    if (const auto refusal = check_site(message, visitor_.uses_tls())) {
      return describe_refusal(*refusal);
    }
    Result<http::Target> target = http::parse_target(message.target);
    if (!target) return failure(400, target.error().message);
    const Request request{message, std::move(*target)};
    // Probes need no credentials, since a kubelet has none.
    if (auto answer = answer_probe(request, service_)) return answer;
    if (auto file = find_page_file(request)) return file;
    if (const auto refusal = visitor_.identify(message)) return describe_refusal(*refusal);
    if (reads_metrics(request)) return send_metrics();

    const std::optional<Route> route = find_route(request.target.path);
    const bool is_own = is_own_route(request);
    if (!route && !is_own && !is_page_overview(request)) return answer_other_path(request);
    const bool follows = service_.follows();
    const bool needs_leader = !follows || is_own || !is_read(message.method);
    // In a group, the refusal would wait for the leader's lease like any other answer.
    if (forwarder_ && needs_leader && !service_.ready())
      return failure(503, service_.health().reason);
    if (follows && needs_leader) return forward(message);
    if (follows && !is_caught_up && !allows_own_copy(request)) return catch_up(message);

    if (is_own) return serve_own_route(visitor_.session(), responder_, request);
    if (route) return serve_resource(request, *route);
    serve_page_overview(visitor_.session(), responder_, request);
    return std::nullopt;
  }

  std::optional<http::Response> forward(const http::Message& message) {
    const Result<> sent = forwarder_->forward(message);
    return sent ? std::nullopt : std::optional(failure(sent.error()));
  }

  // A read that names a revision asks for nothing newer than that.
  bool allows_own_copy(const Request& request) const {
    const Result<Revision> revision = request.resource_version();
    return !request.parameter("resourceVersion").empty() && revision &&
           *revision <= service_.shown();
  }

  std::optional<http::Response> catch_up(const http::Message& message) {
    visitor_.session().catch_up([this, message](const Result<>& caught_up) {
      if (!caught_up) return responder_.respond(failure(caught_up.error()));
      serve(message, /*is_caught_up=*/true);
    });
    return std::nullopt;
  }

  std::optional<http::Response> serve_resource(const Request& request, const Route& route) {
    const http::Message& message = request.message;
    if (!allows(route, message.method)) {
      if (route.spans_namespaces()) return no_such_path(request);
      return failure(405, fmt::format("{} is not allowed on this path", message.method));
    }
    const std::optional<View> view = View::negotiate(route.resource, message.header("accept"),
                                                     request.parameter("includeObject"));
    if (!view) return failure(406, "responses are application/json only");
    const Call call{visitor_.session(), responder_, route, *view};

    Result<> started;
    if (is_read(message.method)) {
      started = start_read(call, request);
    } else if (const std::optional<BodyType> type = body_type(message, route.resource); !type) {
      return failure(415, "the Content-Type must be one of " +
                              accepted_body_types(message.method, route.resource));
    } else if (service_.congested()) {
      return failure(429, "too many writes are waiting for the disk");
    } else {
      started = start_write(call, request, *type);
    }
    if (!started) return failure(started.error(), route);
    return std::nullopt;
  }

  std::optional<http::Response> send_metrics() {
    const Result<> allowed = visitor_.permit().may_read_all("read the metrics");
    if (!allowed) return failure(403, allowed.error().message);
    job_ = scrape_(responder_);
    return std::nullopt;
  }

  static http::Response answer_other_path(const Request& request) {
    if (!is_read(request.message.method)) return no_such_path(request);
    std::optional<http::Response> document = find_document(request.target.path);
    return document ? std::move(*document) : no_such_path(request);
  }

  Result<> start_read(const Call& call, const Request& request) {
    if (call.route.part == Part::PendingWorkloads) return list_pending(call, request);
    if (request.flag("watch")) return keep(watch(loop_, call, request));
    if (call.route.part == Part::Collection) return keep(list(call, request));
    call.session.get({.key = call.route.key}, [call](const Result<ObjectPtr>& found) {
      found ? call.answer(**found) : call.refuse(found.error());
    });
    return {};
  }

  Result<> start_write(const Call& call, const Request& request, BodyType type) {
    if (request.message.method != "DELETE") return write(call, request, type);
    if (call.route.part == Part::Collection) return keep(delete_collection(call, request, type));
    return delete_object(call, request, type);
  }

  Result<> keep(Result<std::unique_ptr<Job>> job) {
    SLUICE_TRY(job);
    job_ = std::move(*job);
    return {};
  }

  Loop& loop_;
  service::Service& service_;
  const Scrape& scrape_;
  http::Responder& responder_;
  Visitor visitor_;
  std::optional<Forwarder> forwarder_;
  std::unique_ptr<Job> job_;
};

}  // namespace

Door::Door(Loop& loop, service::Service& service, Scrape scrape, cluster::Upstream* upstream)
    : scrape_(std::move(scrape)),
      server_(loop, {.make_handler =
                         [this, &loop, &service, upstream](http::Responder& responder) {
                           return std::make_unique<Dispatcher>(loop, service, scrape_, upstream,
                                                               responder);
                         },
                     .describe = describe_refusal}) {}

}  // namespace sluice::kube
