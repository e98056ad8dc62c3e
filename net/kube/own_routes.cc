#include "net/kube/own_routes.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "engine/model/syntax.h"
#include "net/kube/body.h"
#include "net/kube/status.h"
#include "net/kube/usage.h"
#include "storage/codec/json/fields.h"

namespace sluice::kube {
namespace {

using Segments = std::span<const std::string>;

struct OwnCall {
  service::Session& session;
  http::Responder& responder;
  const Request& request;
  Segments path;  // After the prefix.
};

http::Response own_failure(const Error& error) {
  const Key subject = error.subject.value_or(Key{});
  return failure(error, {.resource = {subject.kind}, .key = subject});
}

template <class Answer>
service::Reply<Answer> as_json(http::Responder& responder) {
  return [&responder](const Result<Answer>& answer) {
    if (!answer) return responder.respond(own_failure(answer.error()));
    http::Response response;
    codec::FieldWriter(response.body).write(codec::description_of<Answer>(), &*answer);
    responder.respond(response);
  };
}

Result<> explain_unit(const OwnCall& call) {
  call.session.explain({{Kind::Unit, call.path[1], call.path[3]}, call.request.flag("thorough")},
                       as_json<Explanation>(call.responder));
  return {};
}

Result<> estimate_local_queue(const OwnCall& call) {
  call.session.estimate({Kind::LocalQueue, call.path[1], call.path[3]},
                        as_json<Estimates>(call.responder));
  return {};
}

Result<> estimate_cluster_queue(const OwnCall& call) {
  call.session.estimate({Kind::ClusterQueue, {}, call.path[1]}, as_json<Estimates>(call.responder));
  return {};
}

Result<> add_to_manifest(std::vector<Operation>& manifest, const codec::Json& document,
                         const OwnCall& call) {
  if (manifest.size() == limits::transaction_operations_max) {
    return fail(Code::TooLarge, fmt::format("the body has more than {} objects", manifest.size()));
  }
  const auto in_namespace = [&](Key key) {
    const std::string_view ns = call.request.parameter("namespace");
    if (info(key.kind).namespaced && key.ns.empty()) key.ns = ns.empty() ? default_namespace : ns;
    return key;
  };
  const auto find_stored = [&](const Key& key) {
    return call.session.peek(in_namespace(key)).value_or(ObjectPtr());
  };
  Result<Object> object = codec::read_object(
      document, {.skip_status = true, .lenient_scalars = true, .find_stored = find_stored});
  if (!object) {
    return fail(Code::Malformed, fmt::format("object {} of the body: {}", manifest.size() + 1,
                                             to_string(object.error())));
  }
  object->definition.edit().key = in_namespace(object->key());
  manifest.push_back(application_of(object->definition, !codec::states_suspension(document)));
  return {};
}

Result<> suppose_body(const OwnCall& call) {
  const auto documents = read_documents(call.request.message.body);
  SLUICE_TRY(documents);
  std::vector<Operation> manifest;
  for (const codec::Json& document : *documents) {
    const bool is_list = document["kind"].text().view().ends_with("List");
    for (const codec::Json& item :
         is_list ? document["items"].items() : List<codec::Json>{document}) {
      SLUICE_TRY(add_to_manifest(manifest, item, call));
    }
  }
  if (manifest.empty()) return fail(Code::Malformed, "the body must hold an object");
  call.session.what_if({Transaction{std::move(manifest)}}, as_json<Consequences>(call.responder));
  return {};
}

Result<> report_usage(const OwnCall& call) {
  answer_usage(call.session, call.responder, call.request);
  return {};
}

struct OwnRoute {
  std::string_view method;
  std::string_view path;  // A "*" stands for any one segment.
  Result<> (*start)(const OwnCall&);

  bool matches(Segments segments) const {
    std::string_view rest = path;
    return std::ranges::all_of(segments,
                               [&](const std::string& segment) {
                                 const std::string_view wanted = take_until(rest, '/');
                                 return !segment.empty() && (wanted == "*" || wanted == segment);
                               }) &&
           rest.empty();
  }
};

constexpr OwnRoute own_routes[] = {
    {"GET", "namespaces/*/workloads/*/explain", explain_unit},
    {"GET", "namespaces/*/localqueues/*/estimates", estimate_local_queue},
    {"GET", "clusterqueues/*/estimates", estimate_cluster_queue},
    {"POST", "what-if", suppose_body},
    {"GET", "usage", report_usage},
};

const OwnRoute* find_own_route(const Request& request) {
  const Segments path = request.target.path;
  if (path.size() < 3 || path[0] != "sluice" || path[1] != "v1") return nullptr;
  const auto* found = std::ranges::find_if(
      own_routes, [&](const OwnRoute& route) { return route.matches(path.subspan(2)); });
  return found != std::end(own_routes) ? found : nullptr;
}

}  // namespace

bool is_own_route(const Request& request) { return find_own_route(request) != nullptr; }

std::optional<http::Response> serve_own_route(service::Session& session, http::Responder& responder,
                                              const Request& request) {
  const OwnRoute& route = *find_own_route(request);
  const std::string_view method = request.message.method;
  if ((method == "HEAD" ? "GET" : method) != route.method) {
    return failure(405, fmt::format("this path takes only {}", route.method));
  }
  const Result<> started =
      route.start({session, responder, request, Segments(request.target.path).subspan(2)});
  if (!started) return own_failure(started.error());
  return std::nullopt;
}

}  // namespace sluice::kube
