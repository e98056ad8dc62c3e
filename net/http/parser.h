#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace sluice::http {

// A request or a response.
struct Message {
  std::string_view method;  // Of a request; it points at a constant.
  std::string target;       // Of a request, as it was sent.
  int status = 0;           // Of a response.
  std::string headers;      // A line "name:value\n" for each, with the name in lower case.
  std::string body;         // Without its chunking.
  bool keep_alive = false;
  bool is_http_1_0 = false;

  // The first value, or empty. `name` is in lower case.
  std::string_view header(std::string_view name) const;
};

// Why a request gets no further.
struct Refusal {
  int status = 0;
  std::string reason;
};

// Reads HTTP/1.1 messages from bytes that arrive in any pieces. It holds requests to
// limits::http_head_bytes_max and limits::request_bytes_max, and drops trailers.
class Parser {
 public:
  enum class Reads : std::uint8_t { Requests, Responses };
  enum class Stage : std::uint8_t { Idle, Head, Body, Complete, Refused };

  explicit Parser(Reads reads);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser();

  // Returns how many bytes it used: all, unless the stage has become Complete or Refused.
  std::size_t feed(std::string_view bytes);
  Stage stage() const;

  // The head is whole from Stage::Body on. A reader of a stream may take the body as it grows.
  Message& message();
  const Refusal& refusal() const;

  void reset();  // For the next message.

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string_view reason_phrase(int status);

}  // namespace sluice::http
