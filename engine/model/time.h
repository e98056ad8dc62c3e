#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

using Duration = std::chrono::microseconds;
// Wall time. It labels records and never orders them.
using Timestamp = std::chrono::time_point<std::chrono::system_clock, Duration>;
// Monotonic time, for deadlines. It means nothing after a restart.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

struct Now {
  Timestamp wall;
  Instant steady;
};

// RFC 3339 in UTC, with that many digits of fraction (0 to 6).
std::string format_timestamp(Timestamp time, int fraction_digits = 0);
// RFC 3339 with any offset.
std::optional<Timestamp> parse_timestamp(std::string_view text);

// Go's notation plus days: "250ms", "1h30m", "1.5s", "7d", "0". Negative values and those above
// 100 years are refused, so that adding one to a time cannot overflow.
std::optional<Duration> parse_duration(std::string_view text);
// Exact; parse_duration reads it back.
std::string format_duration(Duration duration);
// Rounded as kubectl shows ages: "17s", "2m23s", "5h", "12d".
std::string format_age(Duration age);

}  // namespace sluice
