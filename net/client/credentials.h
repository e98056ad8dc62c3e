#pragma once

#include <string>

namespace sluice::client {

// The files of a connection over TLS, which is used if any is named or the server is beyond
// loopback, and never on a Unix socket. For an empty one, the variable beside it is read. The files
// are read again for each new connection, so they can be renewed while the client runs.
struct Credentials {
  std::string ca_file;     // SLUICE_CA_FILE: who vouches for the server, if not the system's.
  std::string token_file;  // SLUICE_TOKEN_FILE
  std::string cert_file;   // SLUICE_CERT_FILE
  std::string key_file;    // SLUICE_KEY_FILE

  bool operator==(const Credentials&) const = default;
};

}  // namespace sluice::client
