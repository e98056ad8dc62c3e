#pragma once

#include <optional>
#include <span>
#include <string>

#include "net/http/server.h"

namespace sluice::kube {

// The version, discovery or OpenAPI document at that path, if there is one.
std::optional<http::Response> find_document(std::span<const std::string> path);

}  // namespace sluice::kube
