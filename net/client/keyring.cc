#include "net/client/keyring.h"

#include <cstdlib>
#include <utility>

namespace sluice::client {

Credentials with_variables(Credentials given) {
  for (const auto& [name, path] : {std::pair("SLUICE_CA_FILE", &given.ca_file),
                                   std::pair("SLUICE_TOKEN_FILE", &given.token_file),
                                   std::pair("SLUICE_CERT_FILE", &given.cert_file),
                                   std::pair("SLUICE_KEY_FILE", &given.key_file)}) {
    const char* const value = secure_getenv(name);
    if (path->empty() && value != nullptr) *path = value;
  }
  return given;
}

Result<> Keyring::refresh(const Credentials& paths) {
  const Result<> loaded = load(paths);
  return context_ ? Result<>() : loaded;
}

Result<> Keyring::load(const Credentials& paths) {
  Result<std::string> token = tls::read_file(paths.token_file).and_then(tls::token_in);
  SLUICE_TRY(token);
  Result<tls::Files> files = tls::read_files(paths.cert_file, paths.key_file, paths.ca_file);
  SLUICE_TRY(files);
  // Making a context takes milliseconds, and a client tries to reconnect several times a second.
  if (!context_ || *files != files_) {
    Result<tls::Context> context = tls::Context::for_client(*files);
    SLUICE_TRY(context);
    context_ = *std::move(context);
    files_ = *std::move(files);
  }
  token_ = *std::move(token);
  return {};
}

}  // namespace sluice::client
