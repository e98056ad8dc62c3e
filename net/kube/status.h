#pragma once

#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/object.h"
#include "net/http/server.h"
#include "net/kube/patch/apply.h"
#include "net/kube/routes.h"

// Responses that hold a Status object.
namespace sluice::kube {

// Its reason follows from the HTTP status. 429 and 503 ask for a retry.
http::Response failure(int status, std::string_view message);

http::Response failure(const Error& error);  // That is about no object.

inline http::Response describe_refusal(const http::Refusal& why) {
  return failure(why.status, why.reason);
}

// About the error's subject, or else the route's.
http::Response failure(const Error& error, const Route& route);

// In kube-apiserver's words, which kubectl prints. Requires at least one.
http::Response apply_conflicts(std::vector<FieldConflict> conflicts);

// Makes a reflector start afresh.
http::Response revision_too_large(Revision wanted, Revision head);

http::Response deletion_success(const Resource& resource, const Object& deleted);

}  // namespace sluice::kube
