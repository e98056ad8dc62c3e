#include "net/rest/routes.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "engine/model/syntax.h"
#include "net/kube/body.h"
#include "net/kube/status.h"
#include "net/rest/usage_report.h"
#include "storage/codec/json/fields.h"

namespace sluice::rest {
namespace {

using Segments = std::span<const std::string>;

struct Call {
  service::Session& session;
  http::Responder& responder;
  const kube::Request& request;
  Segments path;  // After the prefix.
};

http::Response refusal_for(const Error& error) {
  const Key subject = error.subject.value_or(Key{});
  return kube::failure(error, {.resource = {subject.kind}, .key = subject});
}

template <class Answer>
service::Reply<Answer> as_json(http::Responder& responder) {
  return [&responder](const Result<Answer>& answer) {
    if (!answer) return responder.respond(refusal_for(answer.error()));
    http::Response response;
    codec::FieldWriter(response.body).write(codec::description_of<Answer>(), &*answer);
    responder.respond(response);
  };
}

Result<> explain_unit(const Call& call) {
  call.session.call(
      api::Explain{{Kind::Unit, call.path[1], call.path[3]}, call.request.flag("thorough")},
      as_json<Explanation>(call.responder));
  return {};
}

Result<> estimate_local_queue(const Call& call) {
  call.session.call(api::Estimate{{Kind::LocalQueue, call.path[1], call.path[3]}},
                    as_json<Estimates>(call.responder));
  return {};
}

Result<> estimate_cluster_queue(const Call& call) {
  call.session.call(api::Estimate{{Kind::ClusterQueue, {}, call.path[1]}},
                    as_json<Estimates>(call.responder));
  return {};
}

Result<> add_to_manifest(std::vector<Operation>& manifest, const codec::Json& document,
                         const Call& call) {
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

Result<> what_if(const Call& call) {
  const auto documents = kube::read_documents(call.request.message.body);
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
  call.session.call(api::WhatIf{.transactions = {Transaction{std::move(manifest)}}},
                    as_json<Consequences>(call.responder));
  return {};
}

Result<> report_usage(const Call& call) {
  answer_usage(call.session, call.responder, call.request);
  return {};
}

struct Route {
  std::string_view method;
  std::string_view path;  // A "*" stands for any one segment.
  Result<> (*start)(const Call&);

  bool matches(Segments segments) const {
    std::string_view left = path;
    return std::ranges::all_of(segments,
                               [&](const std::string& segment) {
                                 const std::string_view wanted = take_until(left, '/');
                                 return !segment.empty() && (wanted == "*" || wanted == segment);
                               }) &&
           left.empty();
  }
};

constexpr Route routes[] = {
    {"GET", "namespaces/*/workloads/*/explain", explain_unit},
    {"GET", "namespaces/*/localqueues/*/estimates", estimate_local_queue},
    {"GET", "clusterqueues/*/estimates", estimate_cluster_queue},
    {"POST", "what-if", what_if},
    {"GET", "usage", report_usage},
};

const Route* find_route(const kube::Request& request) {
  const Segments path = request.target.path;
  if (path.size() < 3 || path[0] != "sluice" || path[1] != "v1") return nullptr;
  const auto* found = std::ranges::find_if(
      routes, [&](const Route& route) { return route.matches(path.subspan(2)); });
  return found != std::end(routes) ? found : nullptr;
}

}  // namespace

bool has_route(const kube::Request& request) { return find_route(request) != nullptr; }

std::optional<http::Response> serve(service::Session& session, http::Responder& responder,
                                    const kube::Request& request) {
  const Route& route = *find_route(request);
  const std::string_view method = request.message.method;
  if ((method == "HEAD" ? "GET" : method) != route.method) {
    return kube::failure(405, fmt::format("this path takes only {}", route.method));
  }
  const Result<> started =
      route.start({session, responder, request, Segments(request.target.path).subspan(2)});
  if (!started) return refusal_for(started.error());
  return std::nullopt;
}

}  // namespace sluice::rest
