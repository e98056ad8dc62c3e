#pragma once

#include <optional>
#include <string>

#include "net/http/server.h"
#include "net/service/service.h"

namespace sluice::kube {

// Refuses what a web page of another site has made a browser send.
std::optional<http::Refusal> check_site(const http::Message& request, bool tls);

// Who is at the other end of one connection. Each request names its token or its user anew, so the
// session is replaced when that changes. When its identity is revoked, the connection is closed.
class Authenticator {
 public:
  Authenticator(service::Service& service, http::Responder& responder)
      : service_(service), responder_(responder), peer_(responder.peer()) {}

  bool uses_tls() const { return peer_.tls; }
  bool is_front_proxy() const { return peer_.is_front_proxy; }
  // Requires that nothing uses the session of an earlier request any more.
  std::optional<http::Refusal> identify(const http::Message& request);

  // These require that identify() has accepted the request.
  service::Session& session() { return *session_; }
  const service::Permissions& permissions() const { return *session_->permissions(); }

 private:
  service::Service& service_;
  http::Responder& responder_;
  Peer peer_;
  std::string authorization_;  // These three are what the session was opened with.
  std::string user_;
  std::string user_namespace_;
  std::optional<service::Session> session_;
};

}  // namespace sluice::kube
