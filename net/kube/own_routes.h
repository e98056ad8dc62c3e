#pragma once

#include <optional>

#include "net/kube/call.h"

// sluice's own routes, below /sluice/v1/. They answer in plain JSON, and fail with a Status.
namespace sluice::kube {

bool is_own_route(const Request& request);

// The response, or nothing if it is under way.
std::optional<http::Response> serve_own_route(service::Session& session, http::Responder& responder,
                                              const Request& request);

}  // namespace sluice::kube
