#pragma once

#include <optional>

#include "net/kube/call.h"

// sluice's own routes, below /sluice/v1/. They answer in plain JSON, and fail with a Status.
namespace sluice::rest {

bool has_route(const kube::Request& request);

// The response, or nothing if it is under way.
std::optional<http::Response> serve(service::Session& session, http::Responder& responder,
                                    const kube::Request& request);

}  // namespace sluice::rest
