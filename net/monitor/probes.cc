#include "net/monitor/probes.h"

#include "net/kube/status.h"

namespace sluice::monitor {
namespace {

bool reads_page(const kube::Request& request, std::string_view name) {
  const std::vector<std::string>& path = request.target.path;
  return path.size() == 1 && path.front() == name && http::is_read(request.message.method);
}

}  // namespace

std::optional<http::Response> answer_probe(const kube::Request& request,
                                           const service::Service& service) {
  if (reads_page(request, "readyz") || reads_page(request, "healthz")) {
    const service::Health health = service.health();
    if (!health.ready()) return kube::failure(503, health.reason);
  } else if (!reads_page(request, "livez")) {
    return std::nullopt;
  }
  return http::Response{.body = "ok", .content_type = "text/plain"};
}

bool reads_metrics(const kube::Request& request) { return reads_page(request, "metrics"); }

}  // namespace sluice::monitor
