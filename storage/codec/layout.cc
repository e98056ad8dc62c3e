#include "storage/codec/layout.h"

#include <fmt/core.h>
#include <kj/exception.h>

#include <bit>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "engine/model/check.h"
#include "engine/model/limits.h"
#include "engine/model/quantity.h"
#include "engine/model/syntax.h"
#include "storage/codec/model.capnp.h"

namespace sluice::codec {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they lie");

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
  // For an optional number or a variant's alternative: the union's tag.
  std::uint32_t tag_position = 0;
  std::uint16_t tag = 0;
};

struct Layout {
  const Description* type = nullptr;
  std::uint16_t data_words = 0;
  std::uint16_t pointers = 0;
  std::vector<Slot> slots;
};

namespace {

using capnp::AnyPointer;
using capnp::AnyStruct;
using SchemaType = capnp::schema::Type;

constexpr std::uint32_t tag_bits = 16;
// A word on the wire can stand for a large element in memory.
constexpr std::size_t list_bytes_max = 2 * limits::request_bytes_max;
constexpr Duration duration_max = std::chrono::hours(24 * 36'525);

// ---- Binding

void bind_number(Slot& slot, SchemaType::Which wanted, capnp::Type actual, std::uint32_t bits,
                 std::uint64_t default_bits) {
  SLUICE_CHECK(actual.which() == wanted);
  slot.position *= bits;
  slot.bits = bits;
  slot.default_bits = default_bits;
}

void bind_elements(Slot& slot, const Description& element, capnp::Type actual) {
  if (element.shape == Shape::Struct) {
    slot.layout = &bind(element, actual.asStruct());
  } else if (element.shape == Shape::Enum) {
    SLUICE_CHECK(actual.asEnum().getEnumerants().size() == element.names.size());
  } else {
    SLUICE_CHECK(element.shape == Shape::Text && actual.isText());
  }
}

void bind_field(Slot& slot, capnp::StructSchema::Field field) {
  const auto proto = field.getProto().getSlot();
  const auto given = proto.getDefaultValue();
  const capnp::Type actual = field.getType();
  slot.position = proto.getOffset();
  switch (slot.type->shape) {
    case Shape::Nothing:
      return SLUICE_CHECK(actual.isVoid());
    case Shape::Bool:
      return bind_number(slot, SchemaType::BOOL, actual, 1, given.getBool() ? 1 : 0);
    case Shape::Enum:
      bind_elements(slot, *slot.type, actual);
      return bind_number(slot, SchemaType::ENUM, actual, 16, given.getEnum());
    case Shape::Int32:
      return bind_number(slot, SchemaType::INT32, actual, 32,
                         static_cast<std::uint32_t>(given.getInt32()));
    case Shape::Int64:
    case Shape::Time:
    case Shape::Duration:
      return bind_number(slot, SchemaType::INT64, actual, 64, given.getInt64());
    case Shape::Uint64:
      return bind_number(slot, SchemaType::UINT64, actual, 64, given.getUint64());
    case Shape::Text:
      slot.has_default_text = proto.getHadExplicitDefault();
      return SLUICE_CHECK(actual.isText());
    case Shape::Bytes:
      return SLUICE_CHECK(actual.isData());
    case Shape::Decimal:
      return SLUICE_CHECK(actual == capnp::Type::from<schema::Decimal>());
    case Shape::List:
      return bind_elements(slot, *slot.type->element, actual.asList().getElementType());
    default:
      slot.layout = &bind(*slot.type, actual.asStruct());
  }
}

Slot bind_property(const Property& property, capnp::StructSchema owner) {
  Slot slot{.property = &property,
            .type = &property.type->unwrapped(),
            .is_optional = property.type->shape == Shape::Optional};
  auto field = owner.getFieldByName(std::string(property.name));
  const bool is_union = field.getProto().isGroup();
  if (is_union) {
    owner = field.getType().asStruct();
    field = owner.getFieldByName("value");
  }
  slot.tag_position = owner.getProto().getStruct().getDiscriminantOffset() * tag_bits;
  slot.tag = field.getProto().getDiscriminantValue();
  bind_field(slot, field);
  SLUICE_CHECK(is_union == (slot.is_optional && slot.bits != 0));
  return slot;
}

// ---- Numbers

// With a constant size each copy is one instruction.
void copy_bytes(void* to, const void* from, std::size_t size) {
  switch (size) {
    case 1:
      std::memcpy(to, from, 1);
      break;
    case 2:
      std::memcpy(to, from, 2);
      break;
    case 4:
      std::memcpy(to, from, 4);
      break;
    default:
      std::memcpy(to, from, 8);
  }
}

void store_bits(capnp::byte* data, std::uint32_t position, std::uint32_t bits,
                std::uint64_t value) {
  if (bits == 1) {
    data[position / 8] |= static_cast<capnp::byte>(value << (position % 8));
  } else {
    copy_bytes(data + position / 8, &value, bits / 8);
  }
}

// What an older writer's struct has no room for is zero.
std::uint64_t load_bits(kj::ArrayPtr<const capnp::byte> data, std::uint32_t position,
                        std::uint32_t bits) {
  if (position + bits > data.size() * 8) return 0;
  if (bits == 1) return (data[position / 8] >> (position % 8)) & 1U;
  std::uint64_t value = 0;
  copy_bytes(&value, data.begin() + position / 8, bits / 8);
  return value;
}

void write_decimal(Decimal value, schema::Decimal::Builder out) {
  Int128 units = value.nanos / Decimal::nanos_per_unit;
  if (units * Decimal::nanos_per_unit > value.nanos) --units;
  out.setUnits(static_cast<std::uint64_t>(units));
  out.setHigh(static_cast<std::int64_t>(units >> 64));
  out.setNanos(static_cast<std::uint32_t>(value.nanos - units * Decimal::nanos_per_unit));
}

Decimal read_decimal(schema::Decimal::Reader in) {
  constexpr std::int64_t high_max = std::int64_t{1} << 32;  // The product below still fits.
  if (in.getHigh() > high_max || in.getHigh() < -high_max) Decoding::refuse("is out of range");
  if (in.getNanos() >= Decimal::nanos_per_unit) Decoding::refuse("has 10^9 nanos or more");
  const Int128 units = in.getHigh() * (Int128{1} << 64) + in.getUnits();
  return {units * Decimal::nanos_per_unit + in.getNanos()};
}

// ---- Writing

void write_list(const Slot& slot, const void* value, AnyPointer::Builder out) {
  const Description& list = *slot.type;
  const Contents items = list.contents(value);
  if (items.count == 0) return;
  const auto count = static_cast<unsigned>(items.count);
  if (slot.layout != nullptr) {
    auto structs = out.initAsListOfAnyStruct(slot.layout->data_words, slot.layout->pointers, count);
    for (unsigned i = 0; i < count; ++i) {
      write_struct(*slot.layout, list.at(items.first, i), structs[i]);
    }
  } else if (list.element->shape == Shape::Text) {
    auto texts = out.initAs<capnp::List<capnp::Text>>(count);
    for (unsigned i = 0; i < count; ++i) {
      const std::string_view text = value_as<Text>(list.at(items.first, i));
      text.copy(texts.init(i, static_cast<unsigned>(text.size())).begin(), text.size());
    }
  } else {
    auto numbers = out.initAs<capnp::List<std::uint16_t>>(count);
    for (unsigned i = 0; i < count; ++i) {
      numbers.set(i, value_as<std::uint8_t>(list.at(items.first, i)));
    }
  }
}

void write_pointer(const Slot& slot, const void* value, AnyPointer::Builder out) {
  switch (slot.type->shape) {
    case Shape::Text:
    case Shape::Bytes: {
      const std::string_view text = value_as<Text>(value);
      if (text.empty() && !slot.is_optional && !slot.has_default_text) return;
      const auto size = static_cast<unsigned>(text.size());
      void* room = slot.type->shape == Shape::Text
                       ? static_cast<void*>(out.initAs<capnp::Text>(size).begin())
                       : out.initAs<capnp::Data>(size).begin();
      std::memcpy(room, text.data(), size);
      return;
    }
    case Shape::Decimal:
      return write_decimal(value_as<Decimal>(value), out.initAs<schema::Decimal>());
    case Shape::List:
      return write_list(slot, value, out);
    default:
      write_struct(*slot.layout, value,
                   out.initAsAnyStruct(slot.layout->data_words, slot.layout->pointers));
  }
}

void write_slot(const Slot& slot, const void* value, AnyStruct::Builder& out) {
  capnp::byte* data = out.getDataSection().begin();
  if (slot.is_optional) {
    const Contents held = slot.property->type->contents(value);
    if (slot.bits != 0) {
      store_bits(data, slot.tag_position, tag_bits, held.count == 0 ? 1 - slot.tag : slot.tag);
    }
    if (held.count == 0) return;
    value = held.first;
  }
  if (slot.bits != 0) {
    std::uint64_t number = 0;
    copy_bytes(&number, value, slot.type->size);
    store_bits(data, slot.position, slot.bits, number ^ slot.default_bits);
  } else if (slot.type->shape != Shape::Nothing) {
    write_pointer(slot, value, out.getPointerSection()[slot.position]);
  }
}

struct Refusal {
  std::string message;
};

}  // namespace

// Never destroyed, like descriptions.
const Layout& bind(const Description& type, capnp::StructSchema schema) {
  const auto proto = schema.getProto().getStruct();
  SLUICE_CHECK(schema.getFields().size() == type.properties.size());
  auto* layout = new Layout{&type, proto.getDataWordCount(), proto.getPointerCount()};
  for (const Property& property : type.properties) {
    layout->slots.push_back(bind_property(property, schema));
    SLUICE_CHECK(type.shape != Shape::Variant ||
                 layout->slots.back().tag == layout->slots.size() - 1);
  }
  return *layout;
}

void write_struct(const Layout& layout, const void* value, AnyStruct::Builder out) {
  if (layout.type->shape == Shape::Variant) {
    const Contents held = layout.type->contents(value);
    const Slot& slot = layout.slots[held.count];
    store_bits(out.getDataSection().begin(), slot.tag_position, tag_bits, slot.tag);
    return write_slot(slot, held.first, out);
  }
  for (const Slot& slot : layout.slots) write_slot(slot, slot.property->in(value), out);
}

// ---- Reading

class SlotReader {
 public:
  SlotReader(Decoding& decoding, AnyStruct::Reader in)
      : decoding_(decoding), data_(in.getDataSection()), pointers_(in.getPointerSection()) {}

  std::uint64_t tag_of(const Slot& slot) const {
    return load_bits(data_, slot.tag_position, tag_bits);
  }

  void read(const Slot& slot, void* value) {
    decoding_.path_.push(slot.property->name);
    if (slot.bits != 0) {
      read_number(slot, value);
    } else if (slot.type->shape != Shape::Nothing && slot.position < pointers_.size()) {
      if (const AnyPointer::Reader in = pointers_[slot.position]; !in.isNull()) {
        read_pointer(slot, in, slot.is_optional ? slot.property->type->fill(value, 1) : value);
      }
    }
    decoding_.path_.pop();
  }

 private:
  bool from_client() const { return decoding_.source_ == Decoding::Source::Client; }

  void read_number(const Slot& slot, void* value) const {
    if (slot.is_optional) {
      const std::uint64_t tag = tag_of(slot);
      if (tag > 1) Decoding::refuse("has an unknown union member");
      value = slot.property->type->fill(value, tag == slot.tag ? 1 : 0);
      if (value == nullptr) return;
    }
    put_number(*slot.type, load_bits(data_, slot.position, slot.bits) ^ slot.default_bits, value);
  }

  void put_number(const Description& type, std::uint64_t number, void* value) const {
    if (type.shape == Shape::Enum && number >= type.names.size()) {
      Decoding::refuse(fmt::format("has the unknown enumerant {}", number));
    }
    copy_bytes(value, &number, type.size);
    if (!from_client()) return;
    const Duration micros(number);
    if (type.shape == Shape::Time && !fits_rfc3339(Timestamp(micros))) {
      Decoding::refuse("must be a time in the years 1 to 9999");
    }
    if (type.shape == Shape::Duration && (micros < Duration::zero() || micros > duration_max)) {
      Decoding::refuse("must be a duration from 0 to 100 years");
    }
  }

  void read_pointer(const Slot& slot, AnyPointer::Reader in, void* value) {
    switch (slot.type->shape) {
      case Shape::Text: {
        const auto text = in.getAs<capnp::Text>();
        value_as<Text>(value) = decoding_.read_text({text.begin(), text.size()});
        return;
      }
      case Shape::Bytes: {
        const auto bytes = in.getAs<capnp::Data>().asChars();
        value_as<Text>(value) = std::string_view(bytes.begin(), bytes.size());
        return;
      }
      case Shape::Decimal:
        value_as<Decimal>(value) = read_decimal(in.getAs<schema::Decimal>());
        return;
      case Shape::List:
        return read_list(slot, in, value);
      default:
        decoding_.read_struct(*slot.layout, in.getAs<AnyStruct>(), value);
    }
  }

  template <class Items, class ReadItem>
  void read_items(const Description& list, Items items, void* value, ReadItem read_item) {
    decoding_.list_bytes_ += items.size() * list.element->size;
    if (decoding_.list_bytes_ > list_bytes_max) Decoding::refuse("has too many elements");
    void* first = list.fill(value, items.size());
    for (unsigned i = 0; i < items.size(); ++i) {
      decoding_.path_.push(i);
      read_item(items[i], list.at(first, i));
      decoding_.path_.pop();
    }
  }

  void read_list(const Slot& slot, AnyPointer::Reader in, void* value) {
    const Description& list = *slot.type;
    if (slot.layout != nullptr) {
      auto items = in.getAs<capnp::AnyList>();
      if (items.size() == 0) return;
      if (items.getElementSize() != capnp::ElementSize::INLINE_COMPOSITE) {
        Decoding::refuse("must be a list of structs");
      }
      read_items(
          list, items.as<capnp::List<AnyStruct>>(), value,
          [&](AnyStruct::Reader item, void* to) { decoding_.read_struct(*slot.layout, item, to); });
    } else if (list.element->shape == Shape::Text) {
      read_items(list, in.getAs<capnp::List<capnp::Text>>(), value,
                 [&](capnp::Text::Reader item, void* to) {
                   value_as<Text>(to) = decoding_.read_text({item.begin(), item.size()});
                 });
    } else {
      read_items(list, in.getAs<capnp::List<std::uint16_t>>(), value,
                 [&](std::uint16_t item, void* to) { put_number(*list.element, item, to); });
    }
    if (const void* twice = list.sort == nullptr ? nullptr : list.sort(value);
        twice != nullptr && from_client()) {
      Decoding::refuse(fmt::format("has {} twice", quote(value_as<Text>(twice))));
    }
  }

  Decoding& decoding_;
  kj::ArrayPtr<const capnp::byte> data_;
  capnp::List<AnyPointer>::Reader pointers_;
};

void Decoding::read_struct(const Layout& layout, AnyStruct::Reader in, void* value) {
  SlotReader reader(*this, in);
  if (layout.type->shape != Shape::Variant) {
    for (const Slot& slot : layout.slots) reader.read(slot, slot.property->in(value));
    return;
  }
  const std::uint64_t tag = reader.tag_of(layout.slots.front());
  if (tag >= layout.slots.size()) refuse("has an unknown union member");
  const Slot& slot = layout.slots[tag];
  void* alternative = layout.type->fill(value, tag);
  if (slot.is_optional) slot.property->type->fill(alternative, 1);  // A boxed one is never empty.
  reader.read(slot, alternative);
}

Text Decoding::read_text(std::string_view text) {
  if (source_ == Source::Client && !is_utf8(text)) refuse("is not UTF-8");
  return texts_ != nullptr && text.size() >= sizeof(Text) ? texts_->share(text) : Text(text);
}

void Decoding::refuse(std::string message) { throw Refusal{std::move(message)}; }

tl::unexpected<Error> Decoding::current_error(Code code) const {
  Error error{.code = code, .field = path_.str()};
  try {
    throw;
  } catch (const Refusal& refusal) {
    error.message = refusal.message;
  } catch (const kj::Exception& exception) {
    // The description starts with the library's own expression.
    const std::string_view text = exception.getDescription().cStr();
    error.message = fmt::format("is not valid Cap'n Proto: {}",
                                printable(trim(text.substr(text.find(';') + 1))));
  }
  if (error.field.empty()) error.message.insert(0, "the message ");
  return tl::unexpected(std::move(error));
}

Text TextCache::share(std::string_view text) {
  Text& cached = texts_[std::hash<std::string_view>()(text) % texts_.size()];
  if (cached != text) cached = text;
  return cached;
}

}  // namespace sluice::codec
