#include "net/kube/probes.h"

#include "net/kube/status.h"

namespace sluice::kube {
namespace {

bool reads_page(const Request& request, std::string_view name) {
  const std::vector<std::string>& path = request.target.path;
  return path.size() == 1 && path.front() == name && is_read(request.message.method);
}

}  // namespace

std::optional<http::Response> answer_probe(const Request& request,
                                           const service::Service& service) {
  if (reads_page(request, "readyz") || reads_page(request, "healthz")) {
    const service::Health health = service.health();
    if (!health.ready()) return failure(503, health.reason);
  } else if (!reads_page(request, "livez")) {
    return std::nullopt;
  }
  return http::Response{.body = "ok", .content_type = "text/plain"};
}

bool reads_metrics(const Request& request) { return reads_page(request, "metrics"); }

}  // namespace sluice::kube
