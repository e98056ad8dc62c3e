#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "net/client/client.h"
#include "net/tls/session.h"
#include "tests/support/certificates.h"
#include "tests/support/kube_api.h"
#include "tests/support/sockets.h"

namespace sluice::test {

// The token that SecureServer gives to that name.
std::string token_of(std::string_view name);
// An entry of the access file, with that token. `more` is as "role: reader, namespaces: [a]".
std::string identity(std::string_view name, std::string_view more);

// One connection to the Kubernetes API over TLS. It throws if that fails.
class HttpsClient {
 public:
  HttpsClient(const std::string& address, const tls::Files& files, std::string token = {});

  // As KubeServer::send. The status is 0 if the server has closed the connection. Of a watch that
  // starts, it gives only the head.
  Answer send(std::string_view method, const std::string& target, std::string_view body = {},
              std::string_view type = "json");
  Answer exchange(std::string_view request);
  std::string rest();  // What else the response has, up to the end of the connection.

  void set_token(std::string token) { token_ = std::move(token); }

 private:
  bool read_more();

  RawSocket socket_;
  std::string wire_;
  tls::Session session_;
  std::string token_;
  std::string unparsed_;
  http::Parser parser_{http::Parser::Reads::Responses};
};

// The files of a server with TLS.
struct ServerFiles {
  explicit ServerFiles(const std::string& identities);

  void write_access(const std::string& identities) const;
  Arguments tls_flags() const;
  // Writes the name's token to a file.
  client::Credentials credentials(std::string_view name) const;

  TemporaryDirectory secrets;  // access.yaml, ca.crt, client-ca.crt, server.crt and server.key
  Certificate authority{"authority"};
};

// Both APIs on loopback with TLS. On the Unix socket the test is an admin.
class SecureServer : public ServerFiles, public Server {
 public:
  explicit SecureServer(const std::string& identities);

  Result<client::Client> connect(const client::Credentials& with) const;
  client::Client connect_as(std::string_view name) const;
  std::unique_ptr<HttpsClient> https(std::string token) const;
  // The command line of a user with that name's token.
  Arguments command_as(std::string_view name, const Arguments& arguments) const;
};

}  // namespace sluice::test
