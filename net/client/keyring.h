#pragma once

#include <optional>
#include <string>

#include "net/client/credentials.h"
#include "net/tls/context.h"

namespace sluice::client {

// Fills in the empty ones from their variables.
Credentials with_variables(Credentials given);

// What a client's files last held.
class Keyring {
 public:
  // Fails only until it has once succeeded: a file that is being replaced leaves what was read.
  Result<> refresh(const Credentials& paths);

  const tls::Context& context() const { return *context_; }  // Requires a success.
  const std::string& token() const { return token_; }

 private:
  Result<> load(const Credentials& paths);

  tls::Files files_;
  std::optional<tls::Context> context_;
  std::string token_;
};

}  // namespace sluice::client
