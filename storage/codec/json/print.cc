// JSON and YAML text from a value.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "engine/model/syntax.h"
#include "storage/codec/json/value.h"
#include "storage/codec/json/yaml.h"

namespace sluice::codec {
namespace {

constexpr auto needs_no_escape = [] {
  std::array<bool, 256> plain{};
  for (int c = ' '; c <= '~'; ++c) plain[c] = c != '"' && c != '\\';
  return plain;
}();

// The length of the start that needs no escape. Eight bytes are tested at once.
std::size_t plain_length(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101'0101'0101'0101U;
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    // Each term sets a byte's top bit: above '~', below ' ', or equal to one of the two.
    const std::uint64_t marks = word | (word + ones) | (word - ones * ' ') |
                                ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    if ((marks & ones * 0x80U) != 0) break;
  }
  while (at < text.size() && needs_no_escape[static_cast<unsigned char>(text[at])]) ++at;
  return at;
}

// Writes the first character of `text`, which is not plain ASCII, and returns its length.
std::size_t write_special(std::string& out, std::string_view text) {
  constexpr std::string_view short_forms = "\"\\\n\r\t";
  if (const std::size_t which = short_forms.find(text.front()); which != std::string_view::npos) {
    out += '\\';
    out += "\"\\nrt"[which];
    return 1;
  }
  const std::size_t length = utf8_length(text);
  if (length == 0) {
    out += "\\ufffd";
    return 1;
  }
  unsigned code =
      static_cast<unsigned char>(text.front()) & (length == 1 ? 0x7fU : 0x7fU >> length);
  for (const char c : text.substr(1, length - 1)) code = code << 6U | (c & 0x3fU);
  // What would steer a terminal, and what YAML does not allow.
  const std::string_view character = text.substr(0, length);
  if (printable(character) != character || code == 0xfeff || (code | 1U) == 0xffff) {
    out += fmt::format("\\u{:04x}", code);
  } else {
    out += character;
  }
  return length;
}

bool has_parts(const Json& value) { return !value.items().empty() || !value.members().empty(); }

void start_line(std::string& out, std::size_t indent) {
  out += '\n';
  out.append(indent, ' ');
}

void write_pretty(std::string& out, const Json& value, std::size_t indent) {
  if (!has_parts(value)) return write_json(out, value);
  out += value.is_array() ? '[' : '{';
  for (const Json& item : value.items()) {
    start_line(out, indent + 2);
    write_pretty(out, item, indent + 2);
    out += ',';
  }
  for (const Json::Member& member : value.members()) {
    start_line(out, indent + 2);
    write_json_string(out, member.name);
    out += ": ";
    write_pretty(out, member.value, indent + 2);
    out += ',';
  }
  out.pop_back();
  start_line(out, indent);
  out += value.is_array() ? ']' : '}';
}

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// Whether every YAML reader takes it for this string without quotes.
bool is_plain_yaml(std::string_view text) {
  const auto harmless = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view(" _./-").find(c) != std::string::npos;
  };
  if (text.empty() || text.back() == ' ' || !std::ranges::all_of(text, harmless)) return false;
  if (is_digit(text.front())) {
    return text.find_first_not_of("0123456789abcdefABCDEFoOxX _.-") != std::string_view::npos;
  }
  std::string lower(text.substr(0, 6));
  for (char& c : lower) c = static_cast<char>(c | 0x20);
  constexpr std::array<std::string_view, 9> words = {"y",   "n",    "yes",   "no",  "on",
                                                     "off", "true", "false", "null"};
  return (is_letter(text.front()) || text.front() == '/') &&
         std::ranges::find(words, lower) == words.end();
}

void write_yaml_string(std::string& out, std::string_view text) {
  if (is_plain_yaml(text)) {
    out += text;
  } else {
    write_json_string(out, text);
  }
}

void write_yaml_key(std::string& out, std::string_view name, std::size_t indent) {
  constexpr std::size_t implicit_key_bytes_max = 1000;
  const std::size_t start = out.size();
  write_yaml_string(out, name);
  if (out.size() - start > implicit_key_bytes_max) {
    out.insert(start, "? ");
    start_line(out, indent);
  }
  out += ':';
}

// The first line is already indented.
void write_yaml(std::string& out, const Json& value, std::size_t indent) {
  if (value.is_string()) return write_yaml_string(out, value.text());
  if (!has_parts(value)) return write_json(out, value);
  for (const Json& item : value.items()) {
    if (&item != value.items().begin()) start_line(out, indent);
    out += "- ";
    write_yaml(out, item, indent + 2);
  }
  for (const Json::Member& member : value.members()) {
    if (&member != value.members().begin()) start_line(out, indent);
    write_yaml_key(out, member.name, indent);
    const std::size_t inner = member.value.is_array() ? indent : indent + 2;
    if (has_parts(member.value)) {
      start_line(out, inner);
    } else {
      out += ' ';
    }
    write_yaml(out, member.value, inner);
  }
}

}  // namespace

void write_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const std::size_t plain = plain_length(text);
    out.append(text.data(), plain);
    text.remove_prefix(plain);
    if (!text.empty()) text.remove_prefix(write_special(out, text));
  }
  out += '"';
}

void write_json_integer(std::string& out, std::int64_t value) {
  std::array<char, 24> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  out += std::string_view(digits.data(), end);
}

void write_json(std::string& out, const Json& value) {
  if (value.is_string()) return write_json_string(out, value.text());
  if (!value.is_array() && !value.is_object()) {
    out += value.is_null() ? std::string_view("null") : value.text().view();
    return;
  }
  out += value.is_array() ? '[' : '{';
  for (const Json& item : value.items()) {
    write_json(out, item);
    out += ',';
  }
  for (const Json::Member& member : value.members()) {
    write_json_string(out, member.name);
    out += ':';
    write_json(out, member.value);
    out += ',';
  }
  if (has_parts(value)) out.pop_back();
  out += value.is_array() ? ']' : '}';
}

std::string to_string(const Json& value) {
  std::string out;
  write_json(out, value);
  return out;
}

std::string to_pretty_string(const Json& value) {
  std::string out;
  write_pretty(out, value, 0);
  out += '\n';
  return out;
}

std::string to_yaml(const Json& value) {
  std::string out;
  write_yaml(out, value, 0);
  out += '\n';
  return out;
}

std::string describe(const Json& value) {
  constexpr std::size_t digits_max = 40;
  if (value.is_array()) return "a list";
  if (value.is_object()) return "an object";
  if (value.is_string()) return fmt::format("the string {}", quote(value.text()));
  if (value.is_number()) return fmt::format("the number {:.{}}", value.text().view(), digits_max);
  return to_string(value);
}

}  // namespace sluice::codec
