#pragma once

#include <optional>
#include <string_view>

#include "net/kube/call.h"
#include "net/service/service.h"

// What kubelets and Prometheus ask for, on either HTTP listener.
namespace sluice::kube {

inline bool is_read(std::string_view method) { return method == "GET" || method == "HEAD"; }

// Empty unless the request reads /readyz, /healthz or /livez.
std::optional<http::Response> answer_probe(const Request& request, const service::Service& service);

bool reads_metrics(const Request& request);

}  // namespace sluice::kube
