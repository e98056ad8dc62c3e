#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "net/protocol/api.h"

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

using Request =
    std::variant<api::GetStatus, Hello, api::Transact, api::Get, api::ListPage, api::Watch,
                 api::Wait, api::ClaimNext, api::Renew, api::Positions, api::History, api::Backup,
                 api::Usage, api::Explain, api::Estimate, api::WhatIf, Cancel>;

// Appends one frame, or refuses a request that the server would end the connection for.
Result<> append_request(std::string& out, std::uint64_t id, const Request& request);

struct ReceivedRequest {
  std::uint64_t id = 0;  // Zero if the frame is too broken to answer; `request` then says why.
  Result<Request> request;
};

// Requires one whole frame that starts on a multiple of eight. Its contents may be anything.
ReceivedRequest read_request(std::string_view frame);

}  // namespace sluice::protocol
