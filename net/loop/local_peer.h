#pragma once

#include <cstdint>
#include <optional>

#include "net/address/peer.h"

// Who is at the other end of an accepted socket, as the kernel tells it. If it does not, the peer
// is a stranger without a uid. `group` is the one whose members the listener lets in.
namespace sluice {

Peer unix_peer(int socket, std::optional<std::uint32_t> group);

// The peer must still hold its end open. Its groups are those of the system's user database, which
// is asked only about other users than the server's own and root, and may block.
Peer loopback_peer(int socket, std::optional<std::uint32_t> group);

}  // namespace sluice
