#pragma once

#include <optional>
#include <string_view>

#include "net/kube/call.h"
#include "net/service/service.h"

// What kubelets and Prometheus ask for, on either HTTP listener.
namespace sluice::monitor {

// Empty unless the request reads /readyz, /healthz or /livez.
std::optional<http::Response> answer_probe(const kube::Request& request,
                                           const service::Service& service);

bool reads_metrics(const kube::Request& request);

}  // namespace sluice::monitor
