#pragma once

#include <optional>

#include "net/client/client.h"
#include "tools/command/command.h"
#include "tools/manifests/manifests.h"

namespace sluice::cli {

// The server that a command's files are for. It connects at the first need, so that a mistake in
// the files is found without one.
class ServerStore final : public manifests::Store {
 public:
  explicit ServerStore(const Invocation& invocation) : invocation_(invocation) {}

  Result<std::vector<ObjectPtr>> find(std::span<const Key> keys) override;
  Result<std::vector<ObjectPtr>> list(const Filter& filter) override;

  template <class Request>
  Result<typename Request::Reply> call(Request request) {
    SLUICE_TRY(ensure_connected());
    return client_->call(std::move(request));
  }

 private:
  Result<> ensure_connected();

  const Invocation& invocation_;
  std::optional<client::Client> client_;
};

}  // namespace sluice::cli
