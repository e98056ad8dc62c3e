#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "net/protocol/calls.h"

// From a client to the server. protocol.capnp says what the fields mean.
namespace sluice::protocol {

inline constexpr std::uint32_t version = 1;

struct Unanswered {
  std::uint64_t id = 0;
  bool return_objects = false;
};

struct Resume {
  Uid store_id;
  Revision since{};
  std::vector<Unanswered> unanswered;
};

struct Hello {
  std::uint32_t version = protocol::version;
  Uid client;
  std::optional<Resume> resume;
  std::string token;
};

struct Cancel {};

inline Traits traits_of(const Hello&) { return {.resend = Resend::Always}; }
inline Traits traits_of(const Cancel&) { return {.resend = Resend::Always}; }

#define SLUICE_ALTERNATIVE(Call) Call,
using Request = std::variant<SLUICE_FOR_EACH_CALL(SLUICE_ALTERNATIVE) Hello, api::Watch, Cancel>;
#undef SLUICE_ALTERNATIVE

inline Traits traits_of(const Request& request) {
  return std::visit([](const auto& each) { return traits_of(each); }, request);
}

// Appends one frame, or refuses a request that the server would end the connection for.
Result<> append_request(std::string& out, std::uint64_t id, const Request& request);

struct ReceivedRequest {
  std::uint64_t id = 0;  // Zero if the frame is too broken to answer; `request` then says why.
  Result<Request> request;
};

// Requires one whole frame that starts on a multiple of eight. Its contents may be anything.
ReceivedRequest read_request(std::string_view frame);

}  // namespace sluice::protocol
