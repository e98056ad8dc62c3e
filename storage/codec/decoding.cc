#include "storage/codec/decoding.h"

#include <fmt/core.h>
#include <kj/exception.h>

#include <cstring>
#include <functional>

#include "engine/model/limits.h"
#include "engine/model/quantity.h"
#include "engine/model/syntax.h"
#include "storage/codec/model.capnp.h"

namespace sluice::codec {
namespace {

using capnp::AnyPointer;
using capnp::AnyStruct;

// A word on the wire can stand for a large element in memory.
constexpr std::size_t list_bytes_max = 2 * limits::request_bytes_max;
constexpr Duration duration_max = std::chrono::hours(24 * 36'525);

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

// What an older writer's struct has no room for is zero.
std::uint64_t load_bits(kj::ArrayPtr<const capnp::byte> data, std::uint32_t position,
                        std::uint32_t bits) {
  // No number crosses the end of a word.
  std::uint64_t word = 0;
  const std::size_t start = position / 64 * sizeof word;
  if (start + sizeof word <= data.size()) std::memcpy(&word, data.begin() + start, sizeof word);
  return (word >> (position % 64)) & (~std::uint64_t{0} >> (64 - bits));
}

Decimal read_decimal(schema::Decimal::Reader in) {
  constexpr std::int64_t high_max = std::int64_t{1} << 32;  // The product below still fits.
  if (in.getHigh() > high_max || in.getHigh() < -high_max) Decoding::refuse("is out of range");
  if (in.getNanos() >= Decimal::nanos_per_unit) Decoding::refuse("has 10^9 nanos or more");
  const Int128 units = in.getHigh() * (Int128{1} << 64) + in.getUnits();
  return {units * Decimal::nanos_per_unit + in.getNanos()};
}

struct Refusal {
  std::string message;
};

}  // namespace

class SlotReader {
 public:
  SlotReader(Decoding& decoding, AnyStruct::Reader in)
      : decoding_(decoding), data_(in.getDataSection()), pointers_(in.getPointerSection()) {}

  std::uint64_t tag_of(const Slot& slot) const {
    return load_bits(data_, slot.tag_position, tag_bits);
  }

  [[gnu::always_inline]] void read(const Slot& slot, void* value) {
    if (slot.bits != 0 || !is_null(slot)) read_present(slot, value);
  }

 private:
  void read_present(const Slot& slot, void* value) {
    decoding_.path_.push(slot.property->name);
    if (slot.bits != 0) {
      read_number(slot, value);
    } else {
      read_pointer(slot, pointers_[slot.position],
                   slot.is_optional ? slot.property->type->fill(value, 1) : value);
    }
    decoding_.path_.pop();
  }

  // Most pointers are null, and asking the library costs a call for each. They follow the data.
  bool is_null(const Slot& slot) const {
    if (slot.shape == Shape::Nothing || slot.position >= pointers_.size()) return true;
    std::uint64_t pointer = 0;
    std::memcpy(&pointer, data_.end() + slot.position * sizeof pointer, sizeof pointer);
    return pointer == 0;
  }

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
      case Shape::String: {
        const auto text = in.getAs<capnp::Text>();
        value_as<std::string>(value).assign(text.begin(), text.size());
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
    for (const Slot& slot : layout.slots)
      reader.read(slot, static_cast<char*>(value) + slot.offset);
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
