#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "net/protocol/calls.h"

// From the server to a client. protocol.capnp says what the fields mean.
namespace sluice::protocol {

struct Failure {
  Error error;
  bool not_ready = false;
};

struct Welcome {
  std::uint32_t version = 0;
  api::ServerStatus status;
  bool resumed = false;
  std::uint64_t last_applied = 0;
};

struct EncodedEvent {
  api::Sight sight = api::Sight::Existing;
  std::string_view record;
};
using Events = std::vector<EncodedEvent>;

struct Started {
  Revision revision{};
};
struct Bookmark {
  Revision revision{};
};

// Adds to a variant those types that it lacks. Several calls have the same reply.
template <class Variant, class... More>
struct Extended : std::type_identity<Variant> {};
template <class... Held, class Next, class... More>
struct Extended<std::variant<Held...>, Next, More...>
    : Extended<std::conditional_t<(std::is_same_v<Held, Next> || ...), std::variant<Held...>,
                                  std::variant<Held..., Next>>,
               More...> {};

#define SLUICE_REPLY(Call) Call::Reply,
using Response = Extended<std::variant<Failure, Welcome, Events, Started>,
                          SLUICE_FOR_EACH_CALL(SLUICE_REPLY) Bookmark>::type;
#undef SLUICE_REPLY

// Appends the response's frame and its records.
void append_response(std::string& out, std::uint64_t id, const Response& response);

// Appends the frame alone, for a caller that sends the records after it without another copy.
void append_events_frame(std::string& out, std::uint64_t id, std::span<const EncodedEvent> events);

struct ReceivedResponse {
  std::size_t size = 0;  // With its records. Zero if it is not all there yet.
  std::uint64_t id = 0;
  Response response;  // Events point into the bytes.
};

enum class Reading : std::uint8_t { Whole, Envelope /* Only its size and id. */ };

// Reads the first response. Requires that `bytes` starts on a multiple of eight.
Result<ReceivedResponse> read_response(std::string_view bytes, Reading reading = Reading::Whole);

}  // namespace sluice::protocol
