#pragma once

#include <cstdint>
#include <optional>

#include "net/protocol/api.h"

// Which node serves a request. Each API says what its request needs, and acts on the answer.
namespace sluice::service {

struct Need {
  bool leader = false;  // No follower can serve it.
  // Any state from this revision on will do. If absent, it must be as fresh as the leader's.
  std::optional<Revision> revision;
  // For a client that cannot turn to another node: a follower that is not ready tries all the same.
  bool even_if_unready = false;
};

enum class Destination : std::uint8_t {
  Here,
  HereAfterCatchUp,  // After Session::catch_up.
  Leader,
  Refused,  // As Unavailable, with the reason in the service's health.
};

// `shown` is the newest revision that the node's reads and watches have.
Destination route(const Need& need, api::ServerRole role, bool is_ready, Revision shown);

}  // namespace sluice::service
