#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "net/address/peer.h"

namespace sluice::replication {

// The line with which one node opens a connection to another's native port.
struct PeerHello {
  enum class Kind : std::uint8_t {
    Heartbeat,   // The leader echoes what follows.
    Native,      // These two go on as a client's connection to that API of the leader.
    Http,        //
    Checkpoint,  // Any node sends its store.
  };

  // No frame of the native protocol starts so.
  static constexpr std::string_view mark = "NODE";
  static constexpr std::size_t line_bytes_max = 4096;

  Kind kind = Kind::Heartbeat;
  std::string secret;  // From the NodeInfo of the node that is asked.
  Peer client;         // As the asking node sees it.
};

std::string to_line(const PeerHello& hello);
std::optional<PeerHello> parse_peer_hello(std::string_view line);

}  // namespace sluice::replication
