#pragma once

#include <capnp/any.h>

#include <array>
#include <cstddef>
#include <string>

#include "engine/model/error.h"
#include "engine/model/text.h"
#include "storage/codec/layout.h"

// Reads described values out of Cap'n Proto structs, whose bytes the library checks.
namespace sluice::codec {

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
