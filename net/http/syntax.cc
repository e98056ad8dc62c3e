#include "net/http/syntax.h"

#include <algorithm>
#include <charconv>

#include "engine/model/syntax.h"

namespace sluice::http {
namespace {

// False if an escape is broken.
bool unescape(std::string_view text, char plus, std::string& out) {
  const auto* const escaped =
      std::ranges::find_if(text, [](char c) { return c == '%' || c == '+'; });
  out.assign(text.begin(), escaped);
  for (std::size_t at = out.size(); at < text.size(); ++at) {
    if (text[at] != '%') {
      out += text[at] == '+' ? plus : text[at];
      continue;
    }
    if (text.size() - at < 3) return false;
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return false;
    out += static_cast<char>(byte);
    at += 2;
  }
  return true;
}

}  // namespace

std::string_view Target::parameter(std::string_view name) const {
  for (const auto& [key, value] : query) {
    if (key == name) return value;
  }
  return {};
}

Result<Target> parse_target(std::string_view text) {
  if (!text.starts_with('/')) return fail(Code::Malformed, "the URL's path must start with /");
  Target target;
  target.path.reserve(8);
  bool sound = true;
  for (std::string_view path = take_until(text, '?'); !path.empty();) {
    const std::string_view segment = take_until(path, '/');
    if (!segment.empty()) sound &= unescape(segment, '+', target.path.emplace_back());
  }
  while (!text.empty()) {
    std::string_view pair = take_until(text, '&');
    auto& [key, value] = target.query.emplace_back();
    sound &= unescape(take_until(pair, '='), ' ', key);
    sound &= unescape(pair, ' ', value);
  }
  if (!sound) return fail(Code::Malformed, "a % in the URL is not followed by two hex digits");
  return target;
}

std::string_view MediaType::parameter(std::string_view wanted) const {
  for (std::string_view rest = parameters; !rest.empty();) {
    std::string_view pair = take_until(rest, ';');
    if (trim(take_until(pair, '=')) == wanted) return trim(pair);
  }
  return {};
}

MediaType parse_media_type(std::string_view text) {
  std::string name = lower_case(trim(take_until(text, ';')));
  return {std::move(name), text};
}

}  // namespace sluice::http
