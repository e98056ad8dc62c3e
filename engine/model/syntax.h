#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/model/key.h"
#include "engine/model/time.h"

// The shapes that text may have, and the steps that the model's parsers share.
namespace sluice {

// A shape, and how a message says what it allows.
struct Syntax {
  bool (*allows)(std::string_view text);
  std::string_view rule;  // Completes "must be ...".
};

namespace syntax {
extern const Syntax dns_label;         // RFC 1123: namespaces, pod sets.
extern const Syntax subdomain;         // RFC 1123: most names.
extern const Syntax path_segment;      // The names of Events.
extern const Syntax qualified_name;    // Label keys, resources, finalizers, condition types.
extern const Syntax annotation_key;    // A qualified name in either case.
extern const Syntax label_value;       //
extern const Syntax domain_path;       // "example.com/gate"
extern const Syntax condition_reason;  //
}  // namespace syntax

bool is_utf8(std::string_view text);
// The length of the UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t utf8_length(std::string_view text);

// Control characters and bytes that are not UTF-8 become escapes such as \n and \x1b, so the result
// is one line that cannot steer a terminal.
std::string printable(std::string_view text);
// A user's text for a message: printable, in quotes, and cut short if it is long.
std::string quote(std::string_view text);

inline constexpr Duration duration_max = std::chrono::days(36'525);  // 100 years.

// Whether RFC 3339 can spell it.
bool fits_rfc3339(Timestamp time);

// How messages name a kind: "unit", "cluster queue".
std::string_view noun(Kind kind);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

// All of `text` as a decimal number, with an optional sign.
std::optional<std::int64_t> parse_integer(std::string_view text);

// These remove what they find from the front of `text`.
std::string_view take_digits(std::string_view& text);
bool take_prefix(std::string_view& text, std::string_view prefix);
// Up to the first separator, which is dropped, or else all.
std::string_view take_until(std::string_view& text, char separator);

std::string_view trim(std::string_view text);   // Of ASCII white space.
std::string lower_case(std::string_view text);  // Of ASCII letters.

}  // namespace sluice
