#pragma once

#include "net/kube/call.h"

namespace sluice::kube {

// A unit's explanation, a queue's estimates, or an object's history. As subresources, a cluster
// routes them and its RBAC guards them. An error that it returns has not been answered.
Result<> read_subresource(const Call& call, const Request& request);

}  // namespace sluice::kube
