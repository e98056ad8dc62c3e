#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/model/error.h"
#include "engine/model/list.h"
#include "engine/model/text.h"

namespace sluice::codec {

// A JSON value. An object keeps its members' order. Copies are cheap and share their parts.
// Reading what a value does not have gives null or nothing, so look-ups can be chained.
class Json {
 public:
  enum class Type : std::uint8_t { Null, Bool, Number, String, Array, Object };
  struct Member;

  Json();
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  static Json boolean(bool value);
  static Json integer(std::int64_t value);
  // `literal` is in JSON's notation. `spelling` is how a YAML text had it, if otherwise: "0644".
  static Json number(Text literal, Text spelling = {});
  static Json string(Text text);
  static Json array(List<Json> items = {});
  static Json object();
  static Json object(List<Member> members);  // Requires distinct names.

  Type type() const { return type_; }
  bool is_null() const { return type_ == Type::Null; }
  bool is_bool() const { return type_ == Type::Bool; }
  bool is_number() const { return type_ == Type::Number; }
  bool is_string() const { return type_ == Type::String; }
  bool is_array() const { return type_ == Type::Array; }
  bool is_object() const { return type_ == Type::Object; }
  bool is_true() const { return is_bool() && text_ == "true"; }

  // A string's content, or how a number or a boolean is written. Empty for the rest.
  const Text& text() const { return text_; }
  std::optional<std::int64_t> to_integer() const;  // Of a whole number that fits.
  // A number or a boolean as the string that its writer would have got with quotes; else itself.
  Json quoted() const;
  const List<Json>& items() const;
  const List<Member>& members() const { return members_; }

  // These take time in proportion to the number of members.
  const Json* find(std::string_view name) const;
  const Json& operator[](std::string_view name) const;
  // The member of that name, added as null if need be. Anything else becomes an object first.
  Json& edit(std::string_view name);
  Json& set(std::string_view name, Json value);  // Returns this object.
  Json take(std::string_view name);              // Removes the member; null if there is none.

  // Anything else becomes an empty array or object first.
  List<Json>& edit_items();
  List<Member>& edit_members();

  // The order of members does not count, nor does the notation of a number.
  bool operator==(const Json& other) const;

 private:
  Json(Type type, Text text);

  Text text_;
  List<Json> items_;  // Or a number's spelling.
  List<Member> members_;
  Type type_ = Type::Null;
};

struct Json::Member {
  Text name;
  Json value;
};

// Refuses as Malformed: bad syntax or UTF-8, a name twice in one object, and nesting past
// limits::json_depth_max. Any thread may call it.
Result<Json> parse_json(std::string_view text);

// Equal for equal values. It is stored, so it never changes.
std::uint64_t hash_of(const Json& value);

// Whether it is in JSON's notation and in the range that parse_json reads.
bool is_json_number(std::string_view text);

// Without white space.
void write_json(std::string& out, const Json& value);
std::string to_string(const Json& value);
// Indented by two spaces, with a final newline.
std::string to_pretty_string(const Json& value);

// Quoted, with all control characters escaped. Bytes that are not UTF-8 become U+FFFD.
void write_json_string(std::string& out, std::string_view text);
void write_json_integer(std::string& out, std::int64_t value);

// For messages: "a list", "the string \"x\"". A long value is cut.
std::string describe(const Json& value);

}  // namespace sluice::codec
