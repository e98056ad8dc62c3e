#include "storage/codec/writer.h"

#include <capnp/message.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "engine/model/limits.h"
#include "engine/model/quantity.h"
#include "storage/codec/forms.h"

namespace sluice::codec {
namespace {

DecimalForm form_of(Decimal value) {
  Int128 units = value.nanos / Decimal::nanos_per_unit;
  if (units * Decimal::nanos_per_unit > value.nanos) --units;
  return {.units = static_cast<std::uint64_t>(units),
          .high = static_cast<std::int64_t>(units >> 64),
          .nanos = static_cast<std::int32_t>(value.nanos - units * Decimal::nanos_per_unit)};
}

// A place is a byte's offset in the string, which moves as it grows.
class MessageWriter {
 public:
  explicit MessageWriter(std::string& out) : out_(out), start_(out.size()), end_(out.size()) {}

  void write_root(const Layout& layout, const void* value) {
    const std::size_t table = take(2);
    add_struct(table + word, layout, value);
    store<std::uint64_t>(table, ((end_ - table) / word - 1) << 32);
    out_.resize(end_);
  }

 private:
  static constexpr std::size_t word = sizeof(capnp::word);
  // A list's length has 29 bits.
  static constexpr std::size_t message_bytes_max = (std::size_t{1} << 29) - 1;

  // Zeroed words.
  std::size_t take(std::size_t words) {
    const std::size_t place = end_;
    end_ += words * word;
    if (end_ > out_.size()) grow();
    return place;
  }

  [[gnu::noinline]] void grow() {
    if (end_ - start_ > message_bytes_max) {
      out_.resize(start_);
      throw std::length_error("a value is too large for Cap'n Proto");
    }
    out_.resize(end_ + 3 * limits::kib / 4);
  }

  template <class T>
  void store(std::size_t place, T value) {
    std::memcpy(out_.data() + place, &value, sizeof value);
  }

  // The upper half of a pointer gives the target's size.
  void point(std::size_t from, std::size_t to, std::uint32_t kind, std::uint64_t size) {
    const auto offset = static_cast<std::uint32_t>((to - from) / word - 1);
    store<std::uint64_t>(from, size << 32 | offset << 2 | kind);
  }

  static std::uint64_t size_of(const Layout& layout) {
    return std::uint64_t{layout.pointers} << 16 | layout.data_words;
  }

  void add_struct(std::size_t pointer, const Layout& layout, const void* value) {
    const std::size_t words = layout.data_words + layout.pointers;
    // An empty struct points at its own pointer, since all zeros would mean null.
    const std::size_t place = words == 0 ? pointer : take(words);
    point(pointer, place, 0, size_of(layout));
    fill_struct(place, layout, value);
  }

  std::size_t add_list(std::size_t pointer, capnp::ElementSize element, std::size_t count,
                       std::size_t bytes) {
    const std::size_t place = take((bytes + word - 1) / word);
    point(pointer, place, 1, count << 3 | static_cast<unsigned>(element));
    return place;
  }

  void add_bytes(std::size_t pointer, std::string_view bytes, std::size_t size) {
    const std::size_t place = add_list(pointer, capnp::ElementSize::BYTE, size, size);
    std::memcpy(out_.data() + place, bytes.data(), bytes.size());
  }

  void add_text(std::size_t pointer, std::string_view text) {
    add_bytes(pointer, text, text.size() + 1);
  }

  void add_items(std::size_t pointer, const Slot& slot, Contents items) {
    const Description& list = *slot.type;
    if (slot.layout != nullptr) {
      const std::size_t stride = (slot.layout->data_words + slot.layout->pointers) * word;
      const std::size_t bytes = items.count * stride;
      const std::size_t tag =
          add_list(pointer, capnp::ElementSize::INLINE_COMPOSITE, bytes / word, word + bytes);
      store<std::uint64_t>(tag, size_of(*slot.layout) << 32 | items.count << 2);
      for (std::size_t i = 0; i < items.count; ++i) {
        fill_struct(tag + word + i * stride, *slot.layout, list.at(items.first, i));
      }
    } else if (list.element->shape == Shape::Text) {
      const std::size_t first =
          add_list(pointer, capnp::ElementSize::POINTER, items.count, items.count * word);
      for (std::size_t i = 0; i < items.count; ++i) {
        add_text(first + i * word, value_as<Text>(list.at(items.first, i)));
      }
    } else {
      const std::size_t first =
          add_list(pointer, capnp::ElementSize::TWO_BYTES, items.count, items.count * 2);
      for (std::size_t i = 0; i < items.count; ++i) {
        store<std::uint16_t>(first + i * 2, value_as<std::uint8_t>(list.at(items.first, i)));
      }
    }
  }

  void fill_struct(std::size_t place, const Layout& layout, const void* value) {
    const std::size_t pointers = place + layout.data_words * word;
    if (layout.type->shape == Shape::Variant) {
      const Contents held = layout.type->contents(value);
      const Slot& slot = layout.slots[held.count];
      store(place + slot.tag_position / 8, slot.tag);
      return fill_slot(place, pointers, slot, held.first);
    }
    for (const Slot& slot : layout.slots) {
      fill_slot(place, pointers, slot, static_cast<const char*>(value) + slot.offset);
    }
  }

  [[gnu::always_inline]] void fill_slot(std::size_t data, std::size_t pointers, const Slot& slot,
                                        const void* value) {
    // Most are empty, and asking the description is a call that the processor cannot foresee.
    if (slot.is_one_pointer && load<const void*>(value) == nullptr) return;
    if (slot.is_optional) {
      const Contents held = slot.property->type->contents(value);
      if (slot.bits != 0) {
        store<std::uint16_t>(data + slot.tag_position / 8,
                             held.count == 0 ? slot.tag ^ 1U : slot.tag);
      }
      if (held.count == 0) return;
      value = held.first;
    }
    const std::size_t number = data + slot.position / 8;
    const std::size_t pointer = pointers + slot.position * word;
    switch (slot.shape) {
      case Shape::Nothing:
        return;
      case Shape::Bool:
        if (value_as<bool>(value) == (slot.default_bits != 0)) return;
        return store(number, static_cast<char>(out_[number] | 1 << slot.position % 8));
      case Shape::Enum:
        return store(number,
                     static_cast<std::uint16_t>(load<std::uint8_t>(value) ^ slot.default_bits));
      case Shape::Int32:
        return store(number,
                     static_cast<std::uint32_t>(load<std::uint32_t>(value) ^ slot.default_bits));
      case Shape::Int64:
      case Shape::Uint64:
      case Shape::Double:
      case Shape::Time:
      case Shape::Duration:
        return store(number, load<std::uint64_t>(value) ^ slot.default_bits);
      case Shape::Text:
        if (value_as<Text>(value).empty() && !slot.is_optional && !slot.has_default_text) return;
        return add_text(pointer, value_as<Text>(value));
      case Shape::String:
        if (value_as<std::string>(value).empty() && !slot.is_optional && !slot.has_default_text) {
          return;
        }
        return add_text(pointer, value_as<std::string>(value));
      case Shape::Bytes:
        if (value_as<Text>(value).empty()) return;
        return add_bytes(pointer, value_as<Text>(value), value_as<Text>(value).size());
      case Shape::Decimal: {
        const DecimalForm form = form_of(value_as<Decimal>(value));
        return add_struct(pointer, *slot.layout, &form);
      }
      case Shape::List:
        if (const Contents items = slot.type->contents(value); items.count > 0) {
          add_items(pointer, slot, items);
        }
        return;
      default:
        add_struct(pointer, *slot.layout, value);
    }
  }

  template <class T>
  static T load(const void* value) {
    T number{};
    std::memcpy(&number, value, sizeof number);
    return number;
  }

  std::string& out_;
  std::size_t start_;
  std::size_t end_;
};

}  // namespace

void append_message(std::string& out, const Layout& layout, const void* value) {
  MessageWriter(out).write_root(layout, value);
}

void write_struct(const Layout& layout, const void* value, capnp::AnyStruct::Builder out) {
  std::string message;
  append_message(message, layout, value);
  const auto* root = reinterpret_cast<const capnp::word*>(message.data()) + 1;
  auto written = capnp::readMessageUnchecked<capnp::AnyStruct>(root);
  std::ranges::copy(written.getDataSection(), out.getDataSection().begin());
  const auto from = written.getPointerSection();
  auto to = out.getPointerSection();
  for (unsigned i = 0; i < from.size(); ++i) to[i].set(from[i]);
}

}  // namespace sluice::codec
