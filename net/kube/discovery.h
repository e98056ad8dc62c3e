#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "net/http/server.h"

namespace sluice::kube {

// A cluster is shown only Kueue's groups, since it would serve the others in place of its own.
enum class Audience : std::uint8_t { Client, Cluster };

// The version, discovery or OpenAPI document at that path, if there is one.
std::optional<http::Response> find_document(std::span<const std::string> path, Audience audience);

}  // namespace sluice::kube
