#include "engine/model/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace sluice {
namespace {

constexpr std::size_t label_bytes_max = 63;
constexpr std::size_t subdomain_bytes_max = 253;

constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_lower(c) || (c >= 'A' && c <= 'Z'); }
constexpr bool is_lower_or_digit(char c) { return is_lower(c) || is_digit(c); }
constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }

// Dot-separated parts, each of which may have dashes inside.
template <bool (*IsPlain)(char)>
bool is_domain(std::string_view text) {
  if (text.size() > subdomain_bytes_max) return false;
  char previous = '.';
  for (const char c : text) {
    if (!IsPlain(c) && !(c == '-' && previous != '.') && !(c == '.' && IsPlain(previous))) {
      return false;
    }
    previous = c;
  }
  return IsPlain(previous);
}

bool is_dns_label(std::string_view text) {
  return text.size() <= label_bytes_max && text.find('.') == std::string_view::npos &&
         is_domain<is_lower_or_digit>(text);
}

// Nearly all text is, and this passes it eight bytes at a time.
bool is_ascii(std::string_view text) {
  std::uint64_t seen = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    seen |= word;
  }
  for (const unsigned char c : text) seen |= c;
  return (seen & 0x8080'8080'8080'8080U) == 0;
}

bool is_path_segment(std::string_view text) {
  return !text.empty() && text.size() <= subdomain_bytes_max && text != "." && text != ".." &&
         is_utf8(text) && std::ranges::none_of(text, [](unsigned char c) {
           return c == '/' || c == '%' || c < ' ';
         });
}

bool is_label_word(std::string_view text) {
  return !text.empty() && text.size() <= label_bytes_max && is_alphanumeric(text.front()) &&
         is_alphanumeric(text.back()) && std::ranges::all_of(text, [](char c) {
           return is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
         });
}

bool is_label_value(std::string_view text) { return text.empty() || is_label_word(text); }

template <bool (*IsPlain)(char)>
bool is_qualified(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return is_label_word(text);
  return is_domain<IsPlain>(text.substr(0, slash)) && is_label_word(text.substr(slash + 1));
}

bool is_domain_path(std::string_view text) {
  static constexpr std::string_view marks = "/-._~%!$&'()*+,;=:";
  if (text.size() > label_bytes_max) return false;
  return is_domain<is_lower_or_digit>(take_until(text, '/')) && !text.empty() &&
         std::ranges::all_of(text, [](char c) {
           return is_alphanumeric(c) || marks.find(c) != std::string_view::npos;
         });
}

bool is_condition_reason(std::string_view text) {
  return !text.empty() && text.size() <= 1024 && is_letter(text.front()) && text.back() != ',' &&
         text.back() != ':' && std::ranges::all_of(text, [](char c) {
           return is_alphanumeric(c) || c == '_' || c == ',' || c == ':';
         });
}

// C0, DEL and C1, and the marks that break a line or turn its direction.
bool is_control(std::uint32_t point) {
  return point < 0x20 || (point >= 0x7f && point <= 0x9f) || (point >= 0x2028 && point <= 0x202e) ||
         (point >= 0x2066 && point <= 0x2069);
}

// Requires a lead byte and its continuation bytes.
std::uint32_t code_point(std::string_view character) {
  std::uint32_t point = static_cast<unsigned char>(character.front());
  if (character.size() > 1) point &= 0x7fU >> character.size();
  for (const char c : character.substr(1))
    point = point << 6U | (static_cast<unsigned char>(c) & 0x3fU);
  return point;
}

bool is_continuation(unsigned char byte) { return (byte & 0xc0U) == 0x80; }

constexpr std::string_view qualified_name_rule =
    "1 to 63 letters, digits, '-', '_' and '.' that start and end with a letter or digit, after an "
    "optional prefix such as example.com/";

}  // namespace

const Syntax syntax::dns_label{
    is_dns_label,
    "1 to 63 lower-case letters, digits and '-' that start and end with a letter or digit"};
const Syntax syntax::subdomain{
    is_domain<is_lower_or_digit>,
    "1 to 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end and "
    "beside each '.'"};
const Syntax syntax::path_segment{
    is_path_segment,
    R"(1 to 253 bytes of UTF-8 without '/', '%' or control characters, and neither "." nor "..")"};
const Syntax syntax::qualified_name{is_qualified<is_lower_or_digit>, qualified_name_rule};
const Syntax syntax::annotation_key{is_qualified<is_alphanumeric>, qualified_name_rule};
const Syntax syntax::label_value{
    is_label_value,
    "at most 63 letters, digits, '-', '_' and '.' that start and end with a letter or digit"};
const Syntax syntax::domain_path{
    is_domain_path, "a domain and a path, such as example.com/gate, of at most 63 characters"};
const Syntax syntax::condition_reason{
    is_condition_reason,
    "a word such as NotReady: 1 to 1024 letters, digits, '_', ',' and ':' that start with a letter "
    "and do not end with ',' or ':'"};

std::size_t utf8_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t length = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (text.size() < length || !std::ranges::all_of(text.substr(1, length - 1), is_continuation))
    return 0;
  const std::uint32_t point = code_point(text.substr(0, length));
  const bool overlong = (length == 3 && point < 0x800) || (length == 4 && point < 0x10000);
  const bool surrogate = point >= 0xd800 && point <= 0xdfff;
  return overlong || surrogate || point > 0x10ffff ? 0 : length;
}

bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, utf8_length(text));
    const bool plain = !character.empty() && !is_control(code_point(character));
    if (plain) {
      shown += character;
    } else if (const std::size_t at = std::string_view("\n\r\t").find(text.front()); at < 3) {
      shown += {'\\', "nrt"[at]};
    } else {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(plain ? character.size() : 1);
  }
  return shown;
}

std::string quote(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size() && end < 80)
    end += std::max<std::size_t>(1, utf8_length(text.substr(end)));
  return fmt::format("\"{}{}\"", printable(text.substr(0, end)), end < text.size() ? "..." : "");
}

bool fits_rfc3339(Timestamp time) {
  using std::chrono::sys_days;
  using std::chrono::year;
  return time >= sys_days(year(0) / 1 / 1) && time < sys_days(year(10'000) / 1 / 1);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (!text.starts_with("+-")) take_prefix(text, "+");
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace sluice
