#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/model/time.h"
#include "net/address/address.h"
#include "net/http/parser.h"

namespace sluice::http {

// `headers` are further lines, each ending in CRLF.
std::string format_request(std::string_view method, std::string_view target,
                           std::string_view headers = {}, std::string_view body = {},
                           std::string_view host = "localhost");

// One connection to a local server, with blocking calls. Each gives up with Timeout when nothing
// moves for `timeout`, and fails with Unavailable when the server has closed.
class Client {
 public:
  static Result<std::unique_ptr<Client>> connect(const Address& address, Duration timeout);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  Result<> send(std::string_view bytes) const;
  Result<Message> receive();  // The next response.
  Result<Message> call(std::string_view request);

  // For a response that is a stream of lines: the next one, or nothing after the last.
  Result<std::optional<std::string>> receive_line();

  // For a caller that polls many clients. When the socket is readable, read() does not block, and
  // response() is the parser of what has arrived. Reset it once it is complete.
  int descriptor() const { return descriptor_; }
  Result<> read();
  Parser& response() { return parser_; }

 private:
  explicit Client(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
  Parser parser_{Parser::Reads::Responses};
  std::string unparsed_;
};

}  // namespace sluice::http
