#pragma once

#include <memory>
#include <string>
#include <vector>

#include "net/tls/files.h"

struct ssl_ctx_st;

namespace sluice::tls {

// All in PEM.
struct Files {
  File certificate;  // One's own, followed by any intermediates.
  File key;
  File authorities;  // Those that the peer's certificate must lead to.
  // For a server. A cluster's front proxy has a certificate that leads to one of these, and one of
  // these common names; if there are none, any. Such an authority vouches for no other client.
  File proxy_authorities;
  std::vector<std::string> proxy_names;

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

  struct Trust;

  std::shared_ptr<ssl_ctx_st> native_;
  std::shared_ptr<const Trust> trust_;  // Null unless there is a front proxy.
};

}  // namespace sluice::tls
