#pragma once

#include "engine/model/usage.h"
#include "storage/codec/json/value.h"

// Usage as the command line and the HTTP API both take and show it.
namespace sluice::codec {

inline constexpr Duration default_usage_range = std::chrono::days(7);

// An RFC 3339 time, a date in UTC, or how long before `now`. The error completes "since: ".
Result<Timestamp> parse_usage_time(std::string_view text, Timestamp now);

Json to_json(const UsageReport& report);

}  // namespace sluice::codec
