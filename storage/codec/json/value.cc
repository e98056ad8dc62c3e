#include "storage/codec/json/value.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/model/syntax.h"

namespace sluice::codec {
namespace {

template <class Number>
std::optional<Number> number_from(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::vector<const Json::Member*> sorted_members(const Json& object) {
  std::vector<const Json::Member*> sorted;
  sorted.reserve(object.members().size());
  for (const Json::Member& member : object.members()) sorted.push_back(&member);
  std::sort(sorted.begin(), sorted.end(), [](auto* a, auto* b) { return a->name < b->name; });
  return sorted;
}

// SplitMix64's finalizer.
std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58'476d'1ce4'e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d0'49bb'1331'11ebU;
  return bits ^ (bits >> 31U);
}

std::uint64_t hash_text(std::uint64_t seed, std::string_view text) {
  std::uint64_t hash = mix(seed ^ (text.size() << 8U));
  for (std::size_t at = 0; at < text.size(); at += sizeof hash) {
    std::uint64_t word = 0;
    text.copy(reinterpret_cast<char*>(&word), sizeof word, at);
    hash = mix(hash ^ word);
  }
  return hash;
}

}  // namespace

Json::Json() = default;
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;
Json::Json(Type type, Text text) : text_(std::move(text)), type_(type) {}

// Both go through a temporary, so that a value can be assigned one of its own parts.
Json& Json::operator=(const Json& other) {
  if (this != &other) *this = Json(other);
  return *this;
}

Json& Json::operator=(Json&& other) noexcept {
  Json taken(std::move(other));
  text_ = std::move(taken.text_);
  items_ = std::move(taken.items_);
  members_ = std::move(taken.members_);
  type_ = taken.type_;
  return *this;
}

Json Json::boolean(bool value) { return {Type::Bool, value ? "true" : "false"}; }
Json Json::integer(std::int64_t value) { return number(std::to_string(value)); }
Json Json::string(Text text) { return {Type::String, std::move(text)}; }
Json Json::object() { return {Type::Object, {}}; }

Json Json::number(Text literal, Text spelling) {
  Json result(Type::Number, std::move(literal));
  if (!spelling.empty()) result.items_.push_back(string(std::move(spelling)));
  return result;
}

Json Json::array(List<Json> items) {
  Json result(Type::Array, {});
  result.items_ = std::move(items);
  return result;
}

Json Json::object(List<Member> members) {
  Json result = object();
  result.members_ = std::move(members);
  return result;
}

std::optional<std::int64_t> Json::to_integer() const {
  if (!is_number()) return std::nullopt;
  if (const auto whole = number_from<std::int64_t>(text_)) return whole;
  constexpr double exact_max = 0x1p53;
  const auto real = number_from<double>(text_);
  if (!real || std::abs(*real) > exact_max || std::trunc(*real) != *real) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

Json Json::quoted() const {
  if (!is_number() && !is_bool()) return *this;
  return items_.empty() ? string(text_) : items_.front();
}

const List<Json>& Json::items() const {
  static const List<Json> none;
  return is_array() ? items_ : none;
}

const Json* Json::find(std::string_view name) const {
  const Member* found = find_named(members_, name);
  return found == nullptr ? nullptr : &found->value;
}

const Json& Json::operator[](std::string_view name) const {
  static const Json null;
  const Json* found = find(name);
  return found == nullptr ? null : *found;
}

Json& Json::edit(std::string_view name) {
  const Member* found = find_named(edit_members(), name);
  if (found == nullptr) return members_.push_back({name, {}}).value;
  const auto index = static_cast<std::size_t>(found - members_.begin());
  return members_.edit()[index].value;
}

Json& Json::set(std::string_view name, Json value) {
  edit(name) = std::move(value);
  return *this;
}

Json Json::take(std::string_view name) {
  Json taken = (*this)[name];
  members_.erase_if([&](const Member& member) { return member.name == name; });
  return taken;
}

List<Json>& Json::edit_items() {
  if (!is_array()) *this = array();
  return items_;
}

List<Json::Member>& Json::edit_members() {
  if (!is_object()) *this = object();
  return members_;
}

bool Json::operator==(const Json& other) const {
  if (type_ != other.type_ || members_.size() != other.members_.size()) return false;
  if (is_array()) return items_ == other.items_;
  if (is_object()) {
    const auto same = [](const Member* a, const Member* b) {
      return a->name == b->name && a->value == b->value;
    };
    return members_.begin() == other.members_.begin() ||
           std::ranges::equal(sorted_members(*this), sorted_members(other), same);
  }
  if (text_ == other.text_) return true;
  if (!is_number()) return false;
  if (to_integer() || other.to_integer()) return to_integer() == other.to_integer();
  return number_from<double>(text_) == number_from<double>(other.text_);
}

std::uint64_t hash_of(const Json& value) {
  const std::uint64_t seed = static_cast<std::uint64_t>(value.type()) + 1;
  if (const auto whole = value.to_integer()) return mix(mix(seed) + *whole);
  if (value.is_number()) {
    return mix(seed + std::bit_cast<std::uint64_t>(number_from<double>(value.text()).value_or(0)));
  }
  std::uint64_t hash = hash_text(seed, value.text());
  for (const Json& item : value.items()) hash = mix(hash) ^ hash_of(item);
  for (const auto& member : value.members()) hash += hash_text(hash_of(member.value), member.name);
  return hash;
}

bool is_json_number(std::string_view text) {
  const bool is_whole = text.find_first_of(".eE") == std::string_view::npos;
  const bool fits = is_whole ? number_from<std::int64_t>(text) || number_from<std::uint64_t>(text)
                             : number_from<double>(text).has_value();
  if (!fits) return false;
  take_prefix(text, "-");
  const std::string_view whole = take_digits(text);
  if (whole.empty() || (whole.size() > 1 && whole.front() == '0')) return false;
  if (take_prefix(text, ".") && take_digits(text).empty()) return false;
  if (take_prefix(text, "e") || take_prefix(text, "E")) {
    if (!take_prefix(text, "+")) take_prefix(text, "-");
    if (take_digits(text).empty()) return false;
  }
  return text.empty();
}

}  // namespace sluice::codec
