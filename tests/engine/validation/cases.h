#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

#include "engine/validation/validation.h"
#include "tests/support/builders.h"

namespace sluice::test {

// An edit of a sound object, and the field for which it is refused; "" if it is allowed.
template <class Part>
struct Edit {
  const char* field;
  void (*apply)(Part&);
};

inline std::string field_of(const Result<>& result) { return result ? "" : result.error().field; }

template <class Part>
Part& part_of(Object& object) {
  if constexpr (std::is_same_v<Part, Object>) {
    return object;
  } else if constexpr (std::is_same_v<Part, Metadata>) {
    return object.definition.edit().metadata;
  } else if constexpr (std::is_same_v<Part, UnitStatus>) {
    return object.edit_status<Part>();
  } else if constexpr (std::is_same_v<Part, Settings> || std::is_same_v<Part, LeaseSpec> ||
                       std::is_same_v<Part, EventSpec>) {
    return object.edit_spec<Box<Part>>().edit();
  } else {
    return object.edit_spec<Part>();
  }
}

enum class Write : std::uint8_t { Create, Update };

inline void expect_field(const Object& before, const Object& after, Write write,
                         const char* field) {
  Result<> result = validate_definition(*after.definition);
  if (result) result = validate_status(after);
  if (result && write == Write::Update) result = validate_update(before, after);
  EXPECT_EQ(field_of(result), field) << (result ? "" : result.error().message);
}

template <class Part>
void expect_edits(const Object& sound, Write write, std::initializer_list<Edit<Part>> edits) {
  expect_field(sound, sound, write, "");
  for (const Edit<Part>& edit : edits) {
    Object edited = sound;
    edit.apply(part_of<Part>(edited));
    expect_field(sound, edited, write, edit.field);
  }
}

template <class T>
List<T> numbered(std::size_t count, Text T::*name, T model = {}) {
  List<T> list;
  for (std::size_t i = 0; i < count; ++i)
    list.push_back(model).*name = "n" + std::to_string(1000 + i);
  return list;
}

}  // namespace sluice::test
