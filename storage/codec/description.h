#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The model's types as tables. The Cap'n Proto codec, the JSON reader and writer, the OpenAPI
// schemas and server-side apply all walk these, so a new field needs only its member, its line in
// model.capnp and its line in model_description.cc.
namespace sluice::codec {

// How a value is held.
enum class Shape : std::uint8_t {
  Nothing,  // std::monostate
  Bool,
  Enum,   // One byte.
  Int32,  // Or unsigned, in the native protocol.
  Int64,
  Uint64,  // Revisions and hashes.
  Double,  // Like String, only in the native protocol: it has no JSON form.
  Time,
  Duration,
  Text,
  String,  // A std::string, which need not be UTF-8.
  Bytes,   // A Text that need not be UTF-8.
  Decimal,
  Struct,
  List,
  Optional,  // std::optional or Box.
  Variant,   // Its properties are the alternatives.
};

// Where the JSON form does not follow from the shape.
enum class Notation : std::uint8_t {
  Plain,
  Map,        // A sorted list of (name, value) is an object.
  Amount,     // A quantity of the resource that its struct's first property names, as a Decimal is.
  MicroTime,  // Always six digits of fraction.
  Uid,
  Quantity,
  PodTemplate,
  PriorityClassRef,
  Toleration,  // Its operator is shown only if it was given.
};

// How server-side apply merges a value.
enum class Merge : std::uint8_t {
  Default,  // Structs and maps by their parts; all else whole.
  Atomic,
  Set,
  Keyed,
};

struct Description;

struct Property {
  std::string_view name;  // In JSON and in the schema.
  std::string_view doc;
  const Description* type = nullptr;
  std::size_t offset = 0;
  const void* default_value = nullptr;
  std::string_view absent_as;            // The JSON string that stands for an empty optional.
  std::array<std::string_view, 2> keys;  // Of a keyed list. The second may be empty.
  Merge merge = Merge::Default;
  bool is_always_written = false;  // Other properties are left out of JSON while they are empty.
  bool is_required = false;
  bool is_read_only = false;  // The server sets it.
  bool is_internal = false;   // Only the complete JSON form has it.
  bool is_own = false;        // Kueue's types lack it.

  const void* in(const void* owner) const { return static_cast<const char*>(owner) + offset; }
  void* in(void* owner) const { return static_cast<char*>(owner) + offset; }

  // For writing the tables.
  Property& always();
  Property& required();
  Property& read_only();
  Property& internal();
  Property& own();
  Property& atomic();
  Property& set();
  Property& keyed(std::string_view key = "name", std::string_view second_key = {});
  Property& as(const Description& other_type);
  Property& or_else(std::string_view word);
};

// A JSON field that has no member.
struct ForeignField {
  std::string_view name;
  std::string_view missing_feature;  // It is refused for want of this; if empty, it is skipped.
};

struct Contents {
  const void* first = nullptr;
  std::size_t count = 0;  // For a variant, the index of its alternative.
};

struct Description {
  Shape shape = Shape::Nothing;
  Notation notation = Notation::Plain;
  std::size_t size = 0;
  std::vector<Property> properties;
  std::vector<ForeignField> foreign_fields;
  std::vector<std::string_view> names;  // Of an enumeration's values; empty for none in JSON.
  const Description* element = nullptr;

  // Of lists, optionals and variants. `fill` makes the value that many default elements, or that
  // alternative, and like `edit` returns the first.
  Contents (*contents)(const void* value) = nullptr;
  void* (*fill)(void* value, std::size_t count) = nullptr;
  void* (*edit)(void* value) = nullptr;
  // Of maps. Returns a name that is there twice, or null.
  const void* (*sort)(void* value) = nullptr;

  const Property* find(std::string_view name) const;
  // A struct's first property if that is a text: a map entry's key, an amount's resource.
  std::string_view name_in(const void* value) const;
  const Description& unwrapped() const { return shape == Shape::Optional ? *element : *this; }
  const void* at(const void* first, std::size_t index) const {
    return static_cast<const char*>(first) + index * element->size;
  }
  void* at(void* first, std::size_t index) const {
    return static_cast<char*>(first) + index * element->size;
  }
};

// For the types that each *_description.cc lists at its end. The rest are reached through them.
template <class T>
const Description& description_of();

// Zero, false, the first enumerant, no elements, or a struct of such.
bool is_empty(const Description& type, const void* value);

template <class T>
const T& value_as(const void* value) {
  return *static_cast<const T*>(value);
}
template <class T>
T& value_as(void* value) {
  return *static_cast<T*>(value);
}

// Where a walk over described values is, kept cheaply until an error needs it spelt.
class FieldPath {
 public:
  void push(std::string_view name) { steps_[depth_++] = {name.data(), name.size(), false}; }
  void push_key(std::string_view key) { steps_[depth_++] = {key.data(), key.size(), true}; }
  void push(std::size_t index) { steps_[depth_++] = {nullptr, index, true}; }
  void pop() { --depth_; }
  std::string str() const;  // "spec.podSets[0].count", "metadata.labels[team]"

 private:
  struct Step {
    const char* text;
    std::size_t size;  // Or the index.
    bool bracketed;
  };
  std::array<Step, 24> steps_;  // Deeper than the model, which is not recursive.
  std::size_t depth_ = 0;
};

}  // namespace sluice::codec
