#pragma once

#include <memory>
#include <optional>

#include "net/kube/call.h"
#include "net/service/service.h"

// The entry points of the Kubernetes API, which docs/kubernetes.md describes.
namespace sluice::kube {

struct Connection {
  Loop& loop;
  const service::Service& service;
  service::Session& session;
  http::Responder& responder;
  std::unique_ptr<Job>& job;  // Takes a response that is sent in parts.
  Audience audience = Audience::Client;
};

// The response, or nothing if it is under way.
std::optional<http::Response> serve_resource(const Connection& connection, const Request& request,
                                             const Route& route);

// For a path that names no resource: a discovery document, or 404.
http::Response serve_other_path(const Request& request, Audience audience);

}  // namespace sluice::kube
