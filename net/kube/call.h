#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "net/http/server.h"
#include "net/http/syntax.h"
#include "net/kube/discovery.h"
#include "net/kube/routes.h"
#include "net/kube/view.h"
#include "net/service/session.h"

namespace sluice::kube {

// What it takes to answer a request, now or in a later turn. The connection outlives every copy
// that its session and its job hold.
struct Call {
  service::Session& session;
  http::Responder& responder;
  Route route;
  View view;
  Audience audience = Audience::Client;

  void refuse(const Error& error) const;
  // For a refusal that follows from Session::peek, which may show what is not durable yet.
  void refuse_once_settled(http::Response refusal) const;
  // `headers` are further lines for the response.
  void answer(const Object& object, int status = 200, std::string headers = {}) const;
};

// What was asked. It lasts only for the call that it is passed to. Errors are Malformed.
struct Request {
  const http::Message& message;
  http::Target target;

  std::string_view parameter(std::string_view name) const { return target.parameter(name); }
  bool flag(std::string_view name) const;
  Result<std::size_t> count(std::string_view name) const;  // Zero if absent.
  Result<Revision> resource_version() const;               // Revision{} if absent.
  // The route's kind, namespace and name, and the label and field selectors.
  Result<Filter> filter(const Route& route) const;
};

// A response that is sent in parts. It is kept until the connection's next request or its end.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  virtual void on_writable() = 0;
};

// Revision{} for empty text. `name` is for the error.
Result<Revision> parse_revision(std::string_view name, std::string_view text);

}  // namespace sluice::kube
