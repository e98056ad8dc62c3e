#include "net/http/parser.h"

#include <fmt/core.h>
#include <llhttp.h>

#include <utility>

#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "net/http/syntax.h"

namespace sluice::http {
namespace {

// Chunk sizes, chunk extensions and trailers are not kept, but they may not go on for ever.
constexpr std::size_t framed_bytes_max = 2 * limits::request_bytes_max;

Refusal body_too_large() {
  return {413, fmt::format("the request body is larger than {} MiB",
                           limits::request_bytes_max / limits::mib)};
}

}  // namespace

std::string_view Message::header(std::string_view name) const {
  for (std::string_view rest = headers; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (take_until(line, ':') == name) return trim(line);
  }
  return {};
}

struct Parser::State {
  llhttp_t parser{};
  bool bounded = false;
  Stage stage = Stage::Idle;
  std::size_t bytes_read = 0;
  Message message;
  Refusal refusal;

  int refuse(Refusal why) {
    stage = Stage::Refused;
    refusal = std::move(why);
    return -1;
  }

  int add_to_headers(std::string_view text) {
    if (stage == Stage::Head) message.headers += text;
    return 0;
  }

  int end_head() {
    stage = Stage::Body;
    message.method = llhttp_method_name(static_cast<llhttp_method_t>(parser.method));
    message.status = parser.status_code;
    message.keep_alive = llhttp_should_keep_alive(&parser) != 0;
    message.is_http_1_0 = parser.http_minor == 0;
    // No other protocol follows. Left set, this makes llhttp skip the body of a CONNECT, which
    // would then pass for the next request.
    parser.upgrade = 0;
    if (parser.http_major != 1) return refuse({505, "only HTTP/1.1 is served"});
    const bool too_large = bounded && parser.content_length > limits::request_bytes_max;
    return too_large ? refuse(body_too_large()) : 0;
  }

  int add_to_body(std::string_view bytes) {
    if (bounded && message.body.size() + bytes.size() > limits::request_bytes_max) {
      return refuse(body_too_large());
    }
    message.body += bytes;
    return 0;
  }

  static State& of(llhttp_t* parser) { return *static_cast<State*>(parser->data); }

  static llhttp_settings_t make_settings() {
    llhttp_settings_t on{};
    // Not at any byte: some clients follow a body with an empty line.
    on.on_message_begin = [](llhttp_t* p) {
      of(p).stage = Stage::Head;
      return 0;
    };
    on.on_url = [](llhttp_t* p, const char* at, std::size_t size) {
      of(p).message.target.append(at, size);
      return 0;
    };
    on.on_header_field = [](llhttp_t* p, const char* at, std::size_t size) {
      return of(p).add_to_headers(lower_case({at, size}));
    };
    on.on_header_field_complete = [](llhttp_t* p) { return of(p).add_to_headers(":"); };
    on.on_header_value = [](llhttp_t* p, const char* at, std::size_t size) {
      return of(p).add_to_headers({at, size});
    };
    on.on_header_value_complete = [](llhttp_t* p) { return of(p).add_to_headers("\n"); };
    on.on_headers_complete = [](llhttp_t* p) { return of(p).end_head(); };
    on.on_body = [](llhttp_t* p, const char* at, std::size_t size) {
      return of(p).add_to_body({at, size});
    };
    on.on_message_complete = [](llhttp_t* p) -> int {
      of(p).stage = Stage::Complete;
      return HPE_PAUSED;
    };
    return on;
  }

  std::size_t execute(std::string_view bytes) {
    const llhttp_errno_t result = llhttp_execute(&parser, bytes.data(), bytes.size());
    if (stage == Stage::Complete) {
      return static_cast<std::size_t>(llhttp_get_error_pos(&parser) - bytes.data());
    }
    if (result != HPE_OK && stage != Stage::Refused) {
      refuse({400, fmt::format("this is not valid HTTP: {}", llhttp_get_error_reason(&parser))});
    }
    return bytes.size();
  }
};

Parser::Parser(Reads reads) : state_(std::make_unique<State>()) {
  static const llhttp_settings_t settings = State::make_settings();
  state_->bounded = reads == Reads::Requests;
  llhttp_init(&state_->parser, state_->bounded ? HTTP_REQUEST : HTTP_RESPONSE, &settings);
  state_->parser.data = state_.get();
}

Parser::~Parser() = default;

std::size_t Parser::feed(std::string_view bytes) {
  State& state = *state_;
  std::size_t used = 0;
  while (used < bytes.size() && state.stage < Stage::Complete) {
    std::string_view piece = bytes.substr(used);
    if (state.bounded) {
      const bool in_head = state.stage < Stage::Body;
      piece = piece.substr(
          0, (in_head ? limits::http_head_bytes_max : framed_bytes_max) - state.bytes_read);
      if (piece.empty()) {
        state.refuse(in_head ? Refusal{431, fmt::format("the request's head is larger than {} KiB",
                                                        limits::http_head_bytes_max / limits::kib)}
                             : body_too_large());
        break;
      }
    }
    const std::size_t read = state.execute(piece);
    state.bytes_read += read;
    used += read;
  }
  return used;
}

Parser::Stage Parser::stage() const { return state_->stage; }
Message& Parser::message() { return state_->message; }
const Refusal& Parser::refusal() const { return state_->refusal; }

void Parser::reset() {
  llhttp_reset(&state_->parser);
  state_->stage = Stage::Idle;
  state_->bytes_read = 0;
  // Moved out, since assigning empty strings would keep the old ones' memory.
  const Message dropped = std::exchange(state_->message, {});
}

std::string_view reason_phrase(int status) {
  switch (status) {
    case 200:
      return "OK";
    case 201:
      return "Created";
    case 302:
      return "Found";
    case 400:
      return "Bad Request";
    case 401:
      return "Unauthorized";
    case 403:
      return "Forbidden";
    case 404:
      return "Not Found";
    case 405:
      return "Method Not Allowed";
    case 406:
      return "Not Acceptable";
    case 408:
      return "Request Timeout";
    case 409:
      return "Conflict";
    case 410:
      return "Gone";
    case 413:
      return "Content Too Large";
    case 415:
      return "Unsupported Media Type";
    case 422:
      return "Unprocessable Content";
    case 429:
      return "Too Many Requests";
    case 431:
      return "Request Header Fields Too Large";
    case 503:
      return "Service Unavailable";
    case 504:
      return "Gateway Timeout";
    case 505:
      return "HTTP Version Not Supported";
    default:
      return "Error";
  }
}

}  // namespace sluice::http
