#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "net/address/peer.h"

namespace sluice::replication {

// The line with which one node opens a connection to another's native port.
struct Errand {
  enum class Kind : std::uint8_t {
    Presence,    // The leader echoes what follows.
    Native,      // These two go on as a client's connection to that door of the leader.
    Http,        //
    Checkpoint,  // Any node sends its store.
  };

  // No frame of the native protocol starts so.
  static constexpr std::string_view mark = "NODE";
  static constexpr std::size_t line_bytes_max = 4096;

  Kind kind = Kind::Presence;
  std::string secret;  // From the card of the node that is asked.
  Peer client;         // As the asking node sees it.
};

std::string to_line(const Errand& errand);
std::optional<Errand> parse_errand(std::string_view line);

}  // namespace sluice::replication
