#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "storage/codec/json/value.h"

namespace sluice::codec {
namespace {

namespace dom = simdjson::dom;

// A parser keeps about 15 bytes for each byte of its largest input, so a large text gets its own.
constexpr std::size_t kept_parser_bytes_max = 64 * limits::kib;

const Text* repeated_name(const List<Json::Member>& members) {
  constexpr std::size_t few = 16;
  if (members.size() <= few) {
    for (const Json::Member& member : members) {
      if (find_named(members, member.name) != &member) return &member.name;
    }
    return nullptr;
  }
  std::vector<const Text*> names;
  names.reserve(members.size());
  for (const Json::Member& member : members) names.push_back(&member.name);
  std::sort(names.begin(), names.end(), [](auto* a, auto* b) { return *a < *b; });
  const auto twice =
      std::adjacent_find(names.begin(), names.end(), [](auto* a, auto* b) { return *a == *b; });
  return twice == names.end() ? nullptr : *twice;
}

template <class Number>
Json number_literal(Number value) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  return Json::number(std::string_view(digits.data(), end));
}

Json convert_element(dom::element element, std::optional<Text>& repeated) {
  switch (element.type()) {
    case dom::element_type::OBJECT: {
      const dom::object fields = element.get_object().value_unsafe();
      List<Json::Member> members;
      members.reserve(fields.size());
      for (const auto field : fields) {
        members.push_back({field.key, convert_element(field.value, repeated)});
      }
      if (const Text* name = repeated_name(members)) repeated = *name;
      return Json::object(std::move(members));
    }
    case dom::element_type::ARRAY: {
      const dom::array elements = element.get_array().value_unsafe();
      List<Json> items;
      items.reserve(elements.size());
      for (const dom::element item : elements) items.push_back(convert_element(item, repeated));
      return Json::array(std::move(items));
    }
    case dom::element_type::STRING:
      return Json::string(element.get_string().value_unsafe());
    case dom::element_type::INT64:
      return number_literal(element.get_int64().value_unsafe());
    case dom::element_type::UINT64:
      return number_literal(element.get_uint64().value_unsafe());
    case dom::element_type::DOUBLE:
      return number_literal(element.get_double().value_unsafe());
    case dom::element_type::BOOL:
      return Json::boolean(element.get_bool().value_unsafe());
    default:
      return {};
  }
}

std::string explain_fault(simdjson::error_code error) {
  switch (error) {
    case simdjson::EMPTY:
      return "it is empty";
    case simdjson::DEPTH_ERROR:
      return fmt::format("it is nested more than {} deep", limits::json_depth_max);
    case simdjson::UTF8_ERROR:
      return "it is not UTF-8";
    case simdjson::NUMBER_ERROR:
      return "a number is misspelt or too large";
    case simdjson::STRING_ERROR:
    case simdjson::UNESCAPED_CHARS:
    case simdjson::UNCLOSED_STRING:
      return "a string is not closed, or has a control character or a bad escape";
    default:
      return "a comma, colon, bracket or word is missing or misplaced";
  }
}

Result<Json> parse_with(dom::parser& parser, std::size_t capacity, std::string_view text) {
  // simdjson counts the level inside the deepest container too.
  auto error = parser.capacity() >= capacity
                   ? simdjson::SUCCESS
                   : parser.allocate(capacity, limits::json_depth_max + 1);
  dom::element root;
  if (error == simdjson::SUCCESS) {
    error = text.empty() ? simdjson::EMPTY : parser.parse(text.data(), text.size()).get(root);
  }
  if (error != simdjson::SUCCESS) {
    return fail(Code::Malformed, fmt::format("not valid JSON: {}", explain_fault(error)));
  }
  std::optional<Text> repeated;
  Json value = convert_element(root, repeated);
  if (repeated) return fail(Code::Malformed, fmt::format("duplicate field {}", quote(*repeated)));
  return value;
}

}  // namespace

Result<Json> parse_json(std::string_view text) {
  if (text.size() <= kept_parser_bytes_max) {
    thread_local dom::parser kept;
    return parse_with(kept, kept_parser_bytes_max, text);
  }
  dom::parser parser;
  return parse_with(parser, text.size(), text);
}

}  // namespace sluice::codec
