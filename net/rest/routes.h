#pragma once

#include <optional>

#include "net/kube/handlers.h"

// sluice's own routes, below /sluice/v1/. They answer in plain JSON, and fail with a Status.
namespace sluice::rest {

bool has_route(const kube::Request& request);

// The response, or nothing if it is under way.
std::optional<http::Response> serve(const kube::Connection& connection,
                                    const kube::Request& request);

// Whether its answer may be long in coming. A client that has gone must not go on claiming.
bool may_wait(const kube::Request& request);

}  // namespace sluice::rest
