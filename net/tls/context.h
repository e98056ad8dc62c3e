#pragma once

#include <memory>

#include "net/tls/files.h"

struct ssl_ctx_st;

namespace sluice::tls {

// All in PEM.
struct Files {
  File certificate;  // One's own, followed by any intermediates.
  File key;
  File authorities;  // Those that the peer's certificate must lead to.

  bool operator==(const Files&) const = default;
};

Result<Files> read_files(const std::string& certificate, const std::string& key,
                         const std::string& authorities);

// One side's certificate and trust, for TLS 1.2 and 1.3. It never changes, and copies are cheap.
// An error names the file and its fault.
class Context {
 public:
  // With authorities it asks clients for a certificate, and verifies one that is sent.
  static Result<Context> for_server(const Files& files);
  // Without authorities it trusts the system's. The certificate is optional.
  static Result<Context> for_client(const Files& files);

 private:
  friend class Session;
  static Result<Context> make(const Files& files);

  std::shared_ptr<ssl_ctx_st> native_;
};

}  // namespace sluice::tls
