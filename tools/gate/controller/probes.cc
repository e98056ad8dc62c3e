#include "tools/gate/controller/probes.h"

#include <memory>
#include <string_view>
#include <utility>

#include "net/monitor/exposition/exposition.h"

namespace sluice::gate {
namespace {

http::Response plain_response(int status, const std::string& text) {
  return {status, text + '\n', "text/plain; charset=utf-8"};
}

class ProbeHandler final : public http::Handler {
 public:
  ProbeHandler(http::Responder& responder, Probes probes)
      : responder_(responder), probes_(std::move(probes)) {}

  void on_request(const http::Message& request) override { responder_.respond(answer(request)); }
  void on_writable() override {}

 private:
  http::Response answer(const http::Message& request) const {
    if (request.method != "GET" && request.method != "HEAD") {
      http::Response refusal = plain_response(405, "only GET is served here");
      refusal.headers = "Allow: GET, HEAD\r\n";
      return refusal;
    }
    const std::string path = request.target.substr(0, request.target.find('?'));
    if (path == "/metrics") return {200, probes_.metrics(), monitor::Exposition::content_type};
    if (path == "/livez" || path == "/healthz") return plain_response(200, "ok");
    if (path != "/readyz") return plain_response(404, "try /livez, /readyz or /metrics");
    const std::string reason = probes_.why_not_ready();
    return reason.empty() ? plain_response(200, "ok") : plain_response(503, reason);
  }

  http::Responder& responder_;
  Probes probes_;
};

}  // namespace

http::ServerOptions probe_server(Probes probes) {
  return {.make_handler =
              [shared = std::move(probes)](http::Responder& responder) {
                return std::make_unique<ProbeHandler>(responder, shared);
              },
          .describe =
              [](const http::Refusal& refusal) {
                return plain_response(refusal.status, refusal.reason);
              }};
}

}  // namespace sluice::gate
