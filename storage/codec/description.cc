#include "storage/codec/description.h"

#include <algorithm>

#include "engine/model/syntax.h"
#include "storage/codec/describer.h"

namespace sluice::codec {

Property& Property::always() {
  is_always_written = true;
  return *this;
}

Property& Property::required() {
  is_required = true;
  return always();
}

Property& Property::read_only() {
  is_read_only = true;
  return *this;
}

Property& Property::internal() {
  is_internal = true;
  return read_only();
}

Property& Property::own() {
  is_own = true;
  return *this;
}

Property& Property::atomic() {
  merge = Merge::Atomic;
  return *this;
}

Property& Property::set() {
  merge = Merge::Set;
  return *this;
}

Property& Property::keyed(std::string_view key, std::string_view second_key) {
  merge = Merge::Keyed;
  keys = {key, second_key};
  return *this;
}

Property& Property::as(const Description& other_type) {
  type = &other_type;
  return *this;
}

Property& Property::or_else(std::string_view word) {
  absent_as = word;
  return *this;
}

Property& add_property(Description& owner, std::string_view name, std::string_view doc,
                       const Description& type, std::size_t offset, const void* default_value) {
  // Left out of JSON, an empty value would come back as the default.
  const bool has_default = !is_empty(type, default_value);
  owner.properties.push_back({.name = name,
                              .doc = doc,
                              .type = &type,
                              .offset = offset,
                              .default_value = default_value,
                              .is_always_written = has_default});
  return owner.properties.back();
}

const Property* Description::find(std::string_view name) const {
  for (const Property& property : properties) {
    if (property.name == name) return &property;
  }
  return nullptr;
}

std::string_view Description::name_in(const void* value) const {
  if (properties.empty() || properties.front().type->shape != Shape::Text) return {};
  return value_as<Text>(properties.front().in(value));
}

bool is_empty(const Description& type, const void* value) {
  switch (type.shape) {
    case Shape::Nothing:
      return true;
    case Shape::Text:
    case Shape::Bytes:
      return value_as<Text>(value).empty();
    case Shape::String:
      return value_as<std::string>(value).empty();
    case Shape::Struct:
      return std::ranges::all_of(type.properties, [&](const Property& property) {
        return is_empty(*property.type, property.in(value));
      });
    case Shape::List:
    case Shape::Optional:
    case Shape::Variant:
      return type.contents(value).count == 0;
    default: {
      const auto* bytes = static_cast<const char*>(value);
      return std::all_of(bytes, bytes + type.size, [](char byte) { return byte == 0; });
    }
  }
}

std::string FieldPath::str() const {
  constexpr std::size_t key_bytes_max = 320;  // Above the longest valid label key.
  std::string path;
  for (std::size_t i = 0; i < depth_; ++i) {
    const Step& step = steps_[i];
    if (step.bracketed || i > 0) path += step.bracketed ? '[' : '.';
    path += step.text == nullptr ? std::to_string(step.size)
                                 : printable({step.text, std::min(step.size, key_bytes_max)});
    if (step.bracketed) path += ']';
  }
  return path;
}

}  // namespace sluice::codec
