#include "net/rest/call.h"

#include "net/kube/status.h"

namespace sluice::rest {

http::Response plain_failure(const Error& error) {
  using codec::Json;
  http::Response response = kube::failure(error);
  Json status = codec::parse_json(response.body).value();
  if (error.code == Code::AlreadyExists) status.set("reason", Json::string("AlreadyExists"));
  if (error.operation) status.edit("details").set("operation", Json::integer(*error.operation));
  response.body = to_string(status);
  return response;
}

}  // namespace sluice::rest
