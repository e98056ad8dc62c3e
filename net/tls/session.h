#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "net/tls/context.h"

namespace sluice::tls {

inline constexpr std::size_t record_bytes_max = std::size_t{16} * 1024;  // Of plain text.

// One end of a TLS connection, with no I/O: each call appends to `wire` what must be sent. An error
// is one line that names the cause; send what is on `wire`, which tells the peer, and then close.
class Session {
 public:
  static Session accept(const Context& server);
  // The server's certificate must be for `host`, a name or a numeric address. `protocol`, if
  // given, is offered by ALPN.
  static Session connect(const Context& client, const std::string& host, std::string& wire,
                         std::string_view protocol = {});

  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // Takes all that has arrived, and appends to `plain` what can be read so far. The error is
  // Unauthenticated if either side has refused the other, else Unavailable.
  Result<> receive(std::string_view arrived, std::string& plain, std::string& wire);
  Result<> send(std::string_view plain, std::string& wire);  // Requires established().
  void end(std::string& wire);                               // Says that no more will be sent.

  bool established() const;  // The handshake is over.
  bool peer_ended() const;

  // Of the peer's verified certificate. Empty if there is none, if it has none or several, or if
  // only the front proxy's authority vouches for it.
  std::string peer_common_name() const;
  bool peer_is_front_proxy() const;
  // Whether `server` would now accept this client's certificate too, and take it for the same, or
  // it sent none.
  bool peer_passes(const Context& server) const;

 private:
  struct State;
  explicit Session(const Context& context);
  bool is_client_to(const Context& context) const;
  bool is_front_proxy_to(const Context& context) const;

  std::unique_ptr<State> state_;
};

}  // namespace sluice::tls
