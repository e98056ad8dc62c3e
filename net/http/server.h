#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/model/limits.h"
#include "net/http/parser.h"
#include "net/loop/buffer_budget.h"
#include "net/loop/stream.h"

namespace sluice::http {

struct Response {
  int status = 200;
  std::string body;
  std::string_view content_type = "application/json";
  std::string headers;  // Further ones, each line ending in CRLF.
};

// The server's end of one connection. Each request gets either respond(), or begin(), any number of
// send() and end(), now or later. None of these calls or destroys the handler.
class Responder {
 public:
  virtual void respond(const Response& response) = 0;

  // Sends the head at once. An endless response is dropped when the client stops sending, which is
  // how a client that has gone shows.
  enum class Length : std::uint8_t { Finite, Endless };
  virtual void begin(std::string_view content_type, Length length) = 0;
  virtual void send(std::string_view bytes) = 0;
  // While this holds, send no more until Handler::on_writable.
  virtual bool congested() const = 0;
  virtual void end() = 0;
  // Instead of end(): closes the connection, so that the client sees the response as broken.
  virtual void abort() = 0;

  // For a response that may be long in coming: it is dropped like an endless one.
  virtual void end_with_client() = 0;

  virtual Peer peer() const = 0;

 protected:
  ~Responder() = default;
};

// Serves one connection, one request at a time, and is destroyed with it.
class Handler {
 public:
  virtual ~Handler() = default;
  // Asked when a request's head is here and its body is not. A refusal ends the connection.
  virtual std::optional<Refusal> screen(const Message& /*head*/) { return std::nullopt; }
  // `request` lasts until the call returns.
  virtual void on_request(const Message& request) = 0;
  virtual void on_writable() = 0;
};

struct ServerOptions {
  std::function<std::unique_ptr<Handler>(Responder&)> make_handler;
  // The last response to a connection whose request cannot be read.
  std::function<Response(const Refusal&)> describe;

  std::size_t connections_max = limits::connections_max;              // Further ones get 429.
  std::size_t receiving_bytes_max = limits::api_receiving_bytes_max;  // In all; some then get 429.
  Duration request_time_max = std::chrono::seconds(30);  // From its first byte to its last: 408.
  // A connection is closed when it has sent no request, or left a response unread, for this long.
  Duration idle_time_max = std::chrono::minutes(5);
  Duration closing_time_max = std::chrono::seconds(2);  // For what is unsent at close().
};

// HTTP/1.1 with keep-alive. Pipelined requests are served in order.
class Server {
 public:
  Server(Loop& loop, ServerOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Returns the address with its real port.
  Result<Address> listen(const Address& address, const ListenOptions& options = {});
  void accept(std::unique_ptr<Stream> stream);  // One that came in elsewhere.

  // Stops accepting, sends what has been written, closes every connection and calls `done` in a
  // later turn.
  void close(std::function<void()> done);

  std::size_t connection_count() const { return connections_.size(); }
  // How many responses have had each status from 400 up.
  const std::map<int, std::uint64_t>& refusals() const { return refusals_; }

 private:
  class Connection;

  void remove(Connection& connection);

  Loop& loop_;
  ServerOptions options_;
  BufferBudget receiving_{options_.receiving_bytes_max};
  std::map<int, std::uint64_t> refusals_;
  std::unordered_map<Connection*, std::unique_ptr<Connection>> connections_;
  std::unique_ptr<Listener> listener_;
  std::function<void()> on_closed_;
  Timer closing_;
};

}  // namespace sluice::http
