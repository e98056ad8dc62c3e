#pragma once

#include <capnp/any.h>
#include <capnp/schema.h>

#include <array>
#include <cstddef>
#include <string>

#include "engine/model/error.h"
#include "engine/model/text.h"
#include "storage/codec/description.h"

// Moves described values into and out of Cap'n Proto structs. Each property is bound by its name to
// a place in the struct, once, so that no reflection is left on the way of a message.
namespace sluice::codec {

struct Layout;

// Stops the process if the two disagree in a field, a type or a number of enumerants.
const Layout& bind(const Description& type, capnp::StructSchema schema);

template <class Model, class Schema>
const Layout& layout_of() {
  static const Layout& layout = bind(description_of<Model>(), capnp::Schema::from<Schema>());
  return layout;
}

void write_struct(const Layout& layout, const void* value, capnp::AnyStruct::Builder out);

// The long texts that were seen last.
class TextCache {
 public:
  Text share(std::string_view text);

 private:
  std::array<Text, 1024> texts_;
};

// One pass over one message's values. It throws; guard() turns that into an error.
class Decoding {
 public:
  // What is stored must always load, so only a client's values are held to the rules of message.h.
  enum class Source : std::uint8_t { Client, Server };

  explicit Decoding(Source source, TextCache* texts = nullptr) : source_(source), texts_(texts) {}

  // `value` holds its defaults.
  void read_struct(const Layout& layout, capnp::AnyStruct::Reader in, void* value);
  Text read_text(std::string_view text);
  [[noreturn]] static void refuse(std::string message);

  template <class Function>
  Result<> guard(Code code, Function&& function) {
    try {
      function();
      return {};
    } catch (...) {
      return current_error(code);
    }
  }

 private:
  friend class SlotReader;

  tl::unexpected<Error> current_error(Code code) const;

  Source source_;
  TextCache* texts_;
  std::size_t list_bytes_ = 0;
  FieldPath path_;
};

}  // namespace sluice::codec
