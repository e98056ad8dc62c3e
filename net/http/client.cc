#include "net/http/client.h"

#include <fmt/core.h>

namespace sluice::http {

std::string format_request(std::string_view method, std::string_view target,
                           std::string_view headers, std::string_view body, std::string_view host) {
  return fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nContent-Length: {}\r\n{}\r\n{}", method, target,
                     host, body.size(), headers, body);
}

Result<std::unique_ptr<Client>> Client::connect(const Address& address, Duration timeout) {
  auto client = std::make_unique<Client>(std::stop_token());
  client->set_timeout(timeout);
  SLUICE_TRY(client->connection_.open(address, nullptr));
  SLUICE_TRY(client->connection_.await_sent(timeout));
  return client;
}

Result<> Client::send(std::string_view bytes) {
  connection_.write(bytes);
  return connection_.await_sent(timeout_);
}

Result<> Client::read() {
  Result<> arrived = connection_.input().empty() ? connection_.await_input(timeout_) : Result<>();
  if (arrived) {
    connection_.consume(parser_.feed(connection_.input()));
    if (parser_.stage() != Parser::Stage::Refused) return {};
    arrived = fail(Code::Malformed, parser_.refusal().reason);
  }
  connection_.close();
  parser_.reset();
  return arrived;
}

Result<Message> Client::receive() {
  while (parser_.stage() != Parser::Stage::Complete) SLUICE_TRY(read());
  Message message = std::move(parser_.message());
  parser_.reset();
  return message;
}

Result<Message> Client::call(std::string_view request) {
  SLUICE_TRY(send(request));
  return receive();
}

Result<std::optional<std::string>> Client::receive_line() {
  std::string& body = parser_.message().body;
  while (body.find('\n') == std::string::npos) {
    if (parser_.stage() == Parser::Stage::Complete) {
      parser_.reset();
      return std::nullopt;
    }
    SLUICE_TRY(read());
  }
  std::string line = body.substr(0, body.find('\n'));
  body.erase(0, line.size() + 1);
  return line;
}

}  // namespace sluice::http
