#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/model/time.h"
#include "net/address/address.h"
#include "net/http/blocking_connection.h"
#include "net/http/parser.h"

namespace sluice::http {

// `headers` are further lines, each ending in CRLF.
std::string format_request(std::string_view method, std::string_view target,
                           std::string_view headers = {}, std::string_view body = {},
                           std::string_view host = "localhost");

// Reads responses from one connection, with blocking calls. Errors are the connection's, or
// Malformed if the server does not speak HTTP. Any of them closes the connection.
class Client {
 public:
  static Result<std::unique_ptr<Client>> connect(const Address& address, Duration timeout);
  // The caller opens its connection, and may do so again after an error.
  explicit Client(std::stop_token stop) : connection_(std::move(stop)) {}

  BlockingConnection& connection() { return connection_; }
  void set_timeout(Duration timeout) { timeout_ = timeout; }  // For when nothing moves.

  Result<> send(std::string_view bytes);
  Result<Message> receive();  // The next response.
  Result<Message> call(std::string_view request);

  // For a response that is a stream of lines: the next one, or nothing after the last.
  Result<std::optional<std::string>> receive_line();

  // For a caller that polls many clients. When the socket is readable, read() does not block, and
  // response() is the parser of what has arrived. Reset it once it is complete.
  int descriptor() const { return connection_.interest().fd; }
  Result<> read();
  Parser& response() { return parser_; }

 private:
  BlockingConnection connection_;
  Duration timeout_{};
  Parser parser_{Parser::Reads::Responses};
};

}  // namespace sluice::http
