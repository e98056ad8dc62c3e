#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sluice {

// What a connection itself proves about its other end. On plain TCP that is nothing.
struct Peer {
  std::optional<std::uint32_t> uid;  // On a Unix socket.
  bool tls = false;
  std::string common_name;  // Of a certificate that has been verified, if the peer sent one.
};

}  // namespace sluice
