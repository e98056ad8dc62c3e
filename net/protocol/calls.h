#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>

#include "engine/model/limits.h"
#include "net/protocol/api.h"

// The requests of api.h that get one reply. A macro, since the client instantiates a template for
// each. A request that is listed here does not compile until it has its traits below, its encoding
// in calls.cc and a Session::call().
// clang-format off
#define SLUICE_FOR_EACH_CALL(DO) \
  DO(api::GetStatus) \
  DO(api::Transact) \
  DO(api::Get) \
  DO(api::ListPage) \
  DO(api::Wait) \
  DO(api::ClaimNext) \
  DO(api::Renew) \
  DO(api::Positions) \
  DO(api::History) \
  DO(api::Backup) \
  DO(api::Usage) \
  DO(api::Explain) \
  DO(api::Estimate) \
  DO(api::WhatIf) \
  DO(api::Deletions)
// clang-format on

namespace sluice::limits {

// The server keeps many of these at once, so a larger one is refused.
inline constexpr std::size_t watch_request_bytes_max = 64 * kib;
inline constexpr std::size_t wait_request_bytes_max = 4 * kib;

}  // namespace sluice::limits

namespace sluice::protocol {

// When a client may send a request again whose answer it has lost.
enum class Resend : std::uint8_t {
  Always,        // It writes nothing.
  IfNotApplied,  // Once the server has said that it was not applied.
  InOrder,       // Likewise, and only if no later one was applied.
};

// How the client and the server treat a request.
struct Traits {
  Resend resend = Resend::IfNotApplied;
  // It reads the store, or its reply may be large. A connection has only a few under way.
  bool is_long_read = false;
  // Empty if a follower leaves it to the leader. It serves the others from its own copy: once that
  // has this revision, or for Revision{}, once it is as fresh as the leader's.
  std::optional<Revision> follower_serves_at;
  // The client's default timeout does not apply.
  bool is_open_ended = false;
  std::size_t bytes_max = limits::request_bytes_max;
};

// Keeps a request without traits from being converted to one that has them.
template <class Other>
Traits traits_of(const Other&) = delete;

inline std::optional<Revision> named_revision(const api::AsOf& as_of) {
  const auto* revision = std::get_if<Revision>(&as_of);
  return revision != nullptr ? std::optional(*revision) : std::nullopt;
}

inline constexpr Traits quick_read{.resend = Resend::Always};
inline constexpr Traits long_read{.resend = Resend::Always, .is_long_read = true};

inline Traits traits_of(const api::GetStatus&) { return quick_read; }

inline Traits traits_of(const api::Transact& request) {
  return {.resend = request.transaction.dry_run ? Resend::Always : Resend::InOrder};
}

inline Traits traits_of(const api::Get& request) {
  return {.resend = Resend::Always,
          .is_long_read = request.as_of != api::AsOf{},
          .follower_serves_at = named_revision(request.as_of)};
}

inline Traits traits_of(const api::ListPage& request) {
  return {.resend = Resend::Always,
          .is_long_read = true,
          .follower_serves_at = named_revision(request.as_of)};
}

inline Traits traits_of(const api::Watch& request) {
  return {.resend = Resend::Always,
          .follower_serves_at = request.snapshot ? Revision{} : request.after.value_or(Revision{}),
          .is_open_ended = true,
          .bytes_max = limits::watch_request_bytes_max};
}

inline Traits traits_of(const api::Wait&) {
  return {.resend = Resend::Always, .bytes_max = limits::wait_request_bytes_max};
}

inline Traits traits_of(const api::ClaimNext&) { return {.resend = Resend::IfNotApplied}; }
inline Traits traits_of(const api::Renew&) { return {.resend = Resend::Always}; }

inline Traits traits_of(const api::Backup&) {
  return {.resend = Resend::Always, .follower_serves_at = Revision{}, .is_open_ended = true};
}

inline Traits traits_of(const api::Positions&) { return long_read; }
inline Traits traits_of(const api::History&) { return long_read; }
inline Traits traits_of(const api::Usage&) { return long_read; }
inline Traits traits_of(const api::Explain&) { return long_read; }
inline Traits traits_of(const api::Estimate&) { return long_read; }
inline Traits traits_of(const api::WhatIf&) { return long_read; }
inline Traits traits_of(const api::Deletions&) { return long_read; }

}  // namespace sluice::protocol
