#include "net/kube/authenticator.h"

#include <utility>

#include "engine/model/syntax.h"
#include "net/http/syntax.h"

namespace sluice::kube {
namespace {

bool names_loopback(const std::string& host) {
  const bool bracketed = host.starts_with('[');
  return is_loopback(
      {.host = bracketed ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'))});
}

// The namespace in which the cluster's RBAC has judged the request, or none. The cluster reads an
// empty segment, an escaped slash or a semicolon otherwise than sluice does, and would have judged
// another request.
Result<std::string> judged_namespace(const http::Message& request) {
  const Result<http::Target> target = http::parse_target(request.target);
  SLUICE_TRY(target);
  std::string_view sent = request.target;
  const std::string path = lower_case(take_until(sent, '?'));
  if (path.find("//") != std::string::npos || path.find("%2f") != std::string::npos) {
    return fail(Code::Malformed, "the path must have no empty segment and no escaped slash");
  }
  if (sent.find(';') != std::string_view::npos) {
    return fail(Code::Malformed, "a semicolon in the query must be escaped");
  }
  const std::vector<std::string>& parts = target->path;
  return parts.size() > 5 && parts[3] == "namespaces" ? parts[4] : "";
}

}  // namespace

// A page sends requests directly, which shows in the Origin, or through a name of its own that
// resolves to this machine, which shows in the Host. With TLS the browser refuses such a name, but
// would still add its user's certificate to a direct request.
std::optional<http::Refusal> check_site(const http::Message& request, bool tls) {
  const std::string host = lower_case(request.header("host"));
  const std::string_view origin = request.header("origin");
  if (!origin.empty() && origin != (tls ? "https://" : "http://") + host) {
    return http::Refusal{403, "the Origin must be this server's own"};
  }
  if (tls || host.empty() || names_loopback(host)) return std::nullopt;
  return http::Refusal{403, "the Host must be localhost or a loopback address"};
}

std::optional<http::Refusal> Authenticator::identify(const http::Message& request) {
  const std::string_view authorization = peer_.tls ? request.header("authorization") : "";
  const std::string_view user = request.header("x-remote-user");
  const Result<std::string> ns = is_front_proxy() ? judged_namespace(request) : "";
  if (!ns) return http::Refusal{400, ns.error().message};
  if (session_ && session_->permissions() && authorization == authorization_ && user == user_ &&
      *ns == user_namespace_) {
    return std::nullopt;
  }

  std::string_view token = authorization;
  const std::string scheme = lower_case(take_until(token, ' '));
  token = trim(token);
  if (!authorization.empty() && (scheme != "bearer" || token.empty())) {
    return http::Refusal{401, "the Authorization must be a Bearer token"};
  }
  authorization_ = authorization;
  user_ = user;
  user_namespace_ = *ns;
  const service::Credentials credentials{peer_, std::string(token), user_, user_namespace_};
  session_.emplace(service_, service::SessionOptions{.credentials = credentials,
                                                     .on_revoked = [this] { responder_.abort(); }});
  if (session_->permissions()) return std::nullopt;
  return http::Refusal{401, session_->permissions().error().message};
}

}  // namespace sluice::kube
