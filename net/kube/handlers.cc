#include "net/kube/handlers.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"
#include "net/kube/discovery.h"
#include "net/kube/list.h"
#include "net/kube/status.h"
#include "net/kube/subresources.h"
#include "net/kube/watch.h"
#include "net/kube/write.h"

namespace sluice::kube {
namespace {

bool allows(const Route& route, std::string_view method) {
  if (http::is_read(method)) return true;
  switch (route.part) {
    case Part::Collection:
      return !route.spans_namespaces() &&
             (method == "POST" || (method == "DELETE" && route.key.kind != Kind::Namespace));
    case Part::Object:
      return method == "PUT" || method == "PATCH" || method == "DELETE";
    case Part::Status:
      return method == "PUT" || method == "PATCH";
    case Part::PendingWorkloads:
    case Part::Explanation:
    case Part::Estimates:
    case Part::History:
      break;
  }
  return false;
}

http::Response no_such_path(const Request& request) {
  std::string_view target = request.message.target;
  return failure(404, fmt::format("sluice does not serve {} {}", request.message.method,
                                  printable(take_until(target, '?').substr(0, 256))));
}

using Started = Result<std::unique_ptr<Job>>;  // Null if the response is sent whole.

Started without_job(const Result<>& started) {
  SLUICE_TRY(started);
  return nullptr;
}

// The refusal of a read that asks for a state at least as new as a revision that does not exist
// yet.
std::optional<http::Response> refuse_future(const service::Service& service,
                                            const Request& request) {
  const Revision wanted = request.resource_version().value_or(Revision{});
  if (wanted == Revision{} || !service.ready()) return std::nullopt;
  const Revision head = service.health().head;
  if (wanted <= head) return std::nullopt;
  return revision_too_large(wanted, head);
}

Started start_read(const Connection& connection, const Call& call, const Request& request) {
  if (call.route.part == Part::PendingWorkloads) return without_job(list_pending(call, request));
  if (call.route.is_own_subresource()) return without_job(read_subresource(call, request));
  const bool watches = request.flag("watch");
  // A plain watch resumes from its revision instead, and gets 410 for one that is not kept.
  if (const auto refusal = refuse_future(connection.service, request);
      refusal && (!watches || request.flag("sendInitialEvents"))) {
    watches ? refuse_watch(call, *refusal) : call.responder.respond(*refusal);
    return nullptr;
  }
  if (watches) return watch(connection.loop, call, request);
  if (call.route.part == Part::Collection) return list(call, request);
  call.session.call(
      api::Get{call.route.key},
      [call](const Result<ObjectPtr>& found) {
        found ? call.answer(**found) : call.refuse(found.error());
      },
      service::Counters::Stored);
  return nullptr;
}

// Whether the write is served later, when the unit that it changes has been read.
bool put_off(const Connection& connection, const Request& request, const Route& route) {
  if (route.part == Part::Collection) return false;
  const std::vector<service::Wanted> wanted{{route.key, /*whole=*/true}};
  if (connection.session.has_at_hand(wanted)) return false;
  connection.session.when_at_hand(
      wanted, [connection, message = request.message, target = request.target, route] {
        const auto response = serve_resource(connection, {message, target}, route);
        if (response) connection.responder.respond(*response);
      });
  return true;
}

Started start_write(const Call& call, const Request& request, BodyType type) {
  if (request.message.method != "DELETE") return without_job(write(call, request, type));
  if (call.route.part == Part::Collection) return delete_collection(call, request, type);
  return without_job(delete_object(call, request, type));
}

}  // namespace

std::optional<http::Response> serve_resource(const Connection& connection, const Request& request,
                                             const Route& route) {
  const http::Message& message = request.message;
  if (!allows(route, message.method)) {
    if (route.spans_namespaces()) return no_such_path(request);
    return failure(405, fmt::format("{} is not allowed on this path", message.method));
  }
  const std::optional<View> view =
      View::negotiate(route.resource, message.header("accept"), request.parameter("includeObject"));
  if (!view) return failure(406, "responses are application/json only");
  const Call call{connection.session, connection.responder, route, *view, connection.audience};

  Started started;
  if (http::is_read(message.method)) {
    started = start_read(connection, call, request);
  } else if (const std::optional<BodyType> type = body_type(message, route.resource); !type) {
    return failure(415, "the Content-Type must be one of " +
                            accepted_body_types(message.method, route.resource));
  } else if (connection.service.congested()) {
    return failure(429, "too many writes are waiting for the disk");
  } else if (put_off(connection, request, route)) {
    return std::nullopt;
  } else {
    started = start_write(call, request, *type);
  }
  if (!started) return failure(started.error(), route);
  connection.job = std::move(*started);
  return std::nullopt;
}

http::Response serve_other_path(const Request& request, Audience audience) {
  if (!http::is_read(request.message.method)) return no_such_path(request);
  std::optional<http::Response> document = find_document(request.target.path, audience);
  return document ? std::move(*document) : no_such_path(request);
}

}  // namespace sluice::kube
