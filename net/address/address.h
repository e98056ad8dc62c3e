#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"

namespace sluice {

// Where a server listens: a Unix socket if `path` is set, else TCP.
struct Address {
  std::string path;
  std::string host;        // A name or a numeric address, without brackets.
  std::uint16_t port = 0;  // A listener takes 0 as "any free port".

  bool is_unix() const { return !path.empty(); }
  bool operator==(const Address&) const = default;
};

// "unix:PATH", "HOST:PORT" or "[IPV6]:PORT". Errors are Invalid and say what is allowed.
Result<Address> parse_address(std::string_view text);
// Refuses a path that is empty or too long for a socket.
Result<Address> unix_address(std::string_view path);
std::string to_string(const Address& address);  // parse_address reads it back.

// Whether only this machine can connect: a Unix socket, localhost, ::1, or 127.0.0.0/8,
// which may be mapped into IPv6.
bool is_loopback(const Address& address);

// The user's own socket, /tmp/sluice-UID/sluice.sock. It depends on no variable, so that a login
// shell, cron and a service of one user agree on it.
Address default_address();

// The servers that a client means, with commas between the nodes of a group: `given` unless that is
// empty, else $SLUICE_SERVER, else the default address. Never none.
Result<std::vector<Address>> choose_servers(std::string_view given);

// The default socket's directory has a name that anyone could take first. For that address this
// refuses a directory that is not the user's alone, after creating it if `create` is set. A
// missing one is NotFound.
Result<> check_default_directory(const Address& address, bool create);

// The bytes of a sockaddr for each way to reach the address; never none. It may block on a name.
Result<std::vector<std::string>> resolve(const Address& address);

}  // namespace sluice
