#pragma once

#include <capnp/schema.h>

#include <bit>
#include <cstdint>
#include <vector>

#include "storage/codec/description.h"

// Where described values lie in Cap'n Proto structs. Each property is bound by its name to a place
// in the struct, once, so that no reflection is left on the way of a message.
namespace sluice::codec {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they lie");

struct Layout;

// Where one property lies in a struct.
struct Slot {
  const Property* property = nullptr;
  const Description* type = nullptr;  // Inside any optional.
  const Layout* layout = nullptr;     // Of a struct, or of a list's structs.
  std::uint64_t default_bits = 0;     // Cap'n Proto stores a number XORed with its default.
  std::uint32_t position = 0;         // A bit in the data section, or a pointer's index.
  std::uint32_t bits = 0;             // Zero for a pointer.
  bool is_optional = false;
  bool has_default_text = false;
  bool is_one_pointer = false;  // A List or a Box, which is empty while that is null.
  // For an optional number or a variant's alternative: the union's tag.
  std::uint32_t tag_position = 0;
  std::uint16_t tag = 0;
  // Copies from `property` and `type`, which spare the writer a load for each field.
  Shape shape = Shape::Nothing;
  std::uint32_t offset = 0;
};
inline constexpr std::uint32_t tag_bits = 16;

struct Layout {
  const Description* type = nullptr;
  std::uint16_t data_words = 0;
  std::uint16_t pointers = 0;
  std::vector<Slot> slots;
};

// Stops the process if the two disagree in a field, a type or a number of enumerants.
const Layout& bind(const Description& type, capnp::StructSchema schema);

template <class Model, class Schema>
const Layout& layout_of() {
  static const Layout& layout = bind(description_of<Model>(), capnp::Schema::from<Schema>());
  return layout;
}

}  // namespace sluice::codec
