#pragma once

#include <memory>

#include "net/http/server.h"
#include "net/replication/upstream.h"

namespace sluice::dispatch {

// On a follower, has the leader answer some of one connection's requests, as if they had come to
// it.
class Forwarder final : private Stream::Handler {
 public:
  Forwarder(replication::Upstream& upstream, http::Responder& responder)
      : upstream_(upstream), responder_(responder) {}

  // Unless it fails, it responds later. A shutdown waits for that, unless the request `may_wait`.
  Result<> forward(const http::Message& request, bool may_wait);

 private:
  std::size_t on_data(std::string_view bytes) override;
  void on_end() override { on_closed(); }
  void on_writable() override {}
  void on_closed() override;

  enum class Awaited : std::uint8_t { Nothing, Read, Write };

  replication::Upstream& upstream_;
  http::Responder& responder_;
  std::unique_ptr<replication::Tunnel> tunnel_;
  http::Parser parser_{http::Parser::Reads::Responses};
  Awaited awaited_ = Awaited::Nothing;
};

}  // namespace sluice::dispatch
