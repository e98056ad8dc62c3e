#include "tests/support/secure_server.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace sluice::test {
namespace {

Arguments on_loopback(Arguments flags) {
  flags.insert(flags.end(), {"--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"});
  return flags;
}

}  // namespace

std::string token_of(std::string_view name) { return fmt::format("secret-0123456789-{}", name); }

std::string identity(std::string_view name, std::string_view more) {
  return fmt::format("- {{name: {}, token: {}, {}}}\n", name, token_of(name), more);
}

HttpsClient::HttpsClient(const std::string& address, const tls::Files& files, std::string token)
    : socket_(address),
      session_(tls::Session::connect(tls::Context::for_client(files).value(), "localhost", wire_)),
      token_(std::move(token)) {
  while (!session_.established()) {
    if (!read_more()) throw std::runtime_error("the TLS handshake failed");
  }
}

bool HttpsClient::read_more() {
  socket_.send(std::exchange(wire_, {}));
  const std::string arrived = socket_.receive();
  return !arrived.empty() && session_.receive(arrived, unparsed_, wire_);
}

Answer HttpsClient::send(std::string_view method, const std::string& target, std::string_view body,
                         std::string_view type) {
  std::string headers = fmt::format("Content-Type: application/{}\r\n", type);
  if (!token_.empty()) headers += fmt::format("Authorization: Bearer {}\r\n", token_);
  return exchange(
      http::format_request(method, target, headers, body.empty() ? "" : to_string(yaml(body))));
}

Answer HttpsClient::exchange(std::string_view request) {
  using Stage = http::Parser::Stage;
  if (!session_.send(request, wire_)) return {};
  parser_.reset();
  const http::Message& message = parser_.message();
  const bool watches = request.find("watch=true") != std::string_view::npos;
  while (parser_.stage() != Stage::Complete) {
    if (watches && parser_.stage() == Stage::Body && message.status == 200) return {200};
    if (unparsed_.empty() && !read_more()) return {};
    unparsed_.erase(0, parser_.feed(unparsed_));
  }
  return {message.status, codec::parse_json(message.body).value_or(codec::Json()), message};
}

std::string HttpsClient::rest() {
  while (read_more()) continue;
  return parser_.message().body + unparsed_;
}

ServerFiles::ServerFiles(const std::string& identities) {
  write_access(identities);
  save_secret(secrets / "ca.crt", authority.pem());
  save_secret(secrets / "client-ca.crt", authority.pem());
  authority.issue_for_loopback().save(secrets / "server");
}

void ServerFiles::write_access(const std::string& identities) const {
  save_secret(secrets / "access.yaml", "identities:\n" + identities);
}

Arguments ServerFiles::tls_flags() const {
  return {"--access",  secrets / "access.yaml", "--tls-cert",      secrets / "server.crt",
          "--tls-key", secrets / "server.key",  "--tls-client-ca", secrets / "client-ca.crt"};
}

client::Credentials ServerFiles::credentials(std::string_view name) const {
  const std::string path = secrets / fmt::format("{}.token", name);
  save_secret(path, token_of(name) + '\n');
  return {.ca_file = secrets / "ca.crt", .token_file = path};
}

SecureServer::SecureServer(const std::string& identities)
    : ServerFiles(identities), Server(on_loopback(tls_flags())) {}

Result<client::Client> SecureServer::connect(const client::Credentials& with) const {
  return client::Client::connect(
      {.server = tcp_address(), .timeout = wait_limit, .credentials = with});
}

client::Client SecureServer::connect_as(std::string_view name) const {
  Result<client::Client> client = connect(credentials(name));
  if (!client) throw std::runtime_error(to_string(client.error()));
  return *std::move(client);
}

std::unique_ptr<HttpsClient> SecureServer::https(std::string token) const {
  return std::make_unique<HttpsClient>(
      http_address(), tls::Files{.authorities = {"ca.crt", authority.pem()}}, std::move(token));
}

Arguments SecureServer::command_as(std::string_view name, const Arguments& arguments) const {
  const client::Credentials files = credentials(name);
  Arguments all{"--server",    tcp_address(),  "--ca-file",
                files.ca_file, "--token-file", files.token_file};
  all.insert(all.end(), arguments.begin(), arguments.end());
  return sluice_command(all);
}

}  // namespace sluice::test
