#pragma once

#include <functional>
#include <memory>

#include "net/kube/call.h"

namespace sluice::dispatch {

// A cluster's new namespace takes a moment to be copied here, and one `kubectl apply` often has a
// namespace and its queue. So a request that may create something in a missing one waits.
bool must_wait_for_namespace(const service::Session& session, const kube::Request& request,
                             const kube::Route& route);

// Calls `go_on` when the namespace is there, or after a few seconds. That may destroy the job.
std::unique_ptr<kube::Job> wait_for_namespace(Loop& loop, service::Session& session, const Text& ns,
                                              std::function<void()> go_on);

}  // namespace sluice::dispatch
