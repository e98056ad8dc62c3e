#include "storage/codec/json/value.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>
#include <vector>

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
Json Json::number(Text literal) { return {Type::Number, std::move(literal)}; }
Json Json::string(Text text) { return {Type::String, std::move(text)}; }
Json Json::object() { return {Type::Object, {}}; }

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

}  // namespace sluice::codec
