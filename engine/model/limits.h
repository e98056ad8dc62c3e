#pragma once

#include <cstddef>

// The bounds that several folders share, with what happens at each. docs/limits.md lists them for
// users.
namespace sluice::limits {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

// Input past these is refused.
inline constexpr std::size_t object_bytes_max = 1536 * kib;
inline constexpr std::size_t request_bytes_max = 16 * mib;
inline constexpr std::size_t transaction_operations_max = 10'000;
inline constexpr std::size_t json_depth_max = 64;
inline constexpr std::size_t conditions_max = 16;
inline constexpr std::size_t condition_message_bytes_max = 32 * kib;
inline constexpr std::size_t pod_sets_max = 18;
inline constexpr std::size_t eviction_counts_max = 256;
inline constexpr std::size_t dependencies_max = 10'000;
inline constexpr std::size_t result_bytes_max = mib;    // On top of the object's own limit.
inline constexpr std::size_t claimed_units_max = 1000;  // By one request.

// Past either, a unit forgets its oldest errors. Its history still has them.
inline constexpr std::size_t errors_max = 100;
inline constexpr std::size_t error_bytes_max = 128 * kib;

// Room above a client's limits for what the engine adds, so that its writes are never refused.
inline constexpr std::size_t engine_bytes_max = 512 * kib;
inline constexpr std::size_t engine_conditions_max = 8;
inline constexpr std::size_t stored_object_bytes_max =
    object_bytes_max + engine_bytes_max + result_bytes_max + 2 * error_bytes_max;

// After this much work, counted in changes, the rest of a cascade goes on in a later transaction.
inline constexpr std::size_t cascade_changes_max = 256;

// A list's page ends at the first of these; the client asks for the next.
inline constexpr std::size_t page_objects_max = 1000;
inline constexpr std::size_t page_bytes_max = 4 * mib;

// With this much waiting for a commit, the server stops reading requests.
inline constexpr std::size_t commit_backlog_bytes_max = 32 * mib;
// With this much unsent, a connection is neither read from nor given more events.
inline constexpr std::size_t connection_unsent_bytes_max = 4 * mib;
// With this many requests unanswered, a connection is not read from.
inline constexpr std::size_t connection_requests_max = 4096;
// Further connections, watches and waits are refused with a retryable error.
inline constexpr std::size_t connections_max = 8192;
inline constexpr std::size_t watches_max = 16'384;
inline constexpr std::size_t waits_max = 131'072;

// The request line and headers of an HTTP request; more gets 431.
inline constexpr std::size_t http_head_bytes_max = 64 * kib;

static_assert(request_bytes_max > stored_object_bytes_max, "any object can be written back");
static_assert(page_bytes_max >= stored_object_bytes_max, "a page holds any object");

}  // namespace sluice::limits
