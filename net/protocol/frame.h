#pragma once

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <string>
#include <string_view>
#include <utility>

#include "net/protocol/protocol.capnp.h"
#include "storage/codec/message.h"

// What reading and writing frames of both directions share. Only this folder includes it.
namespace sluice::protocol {

// It builds in its thread's scratch space, so a thread has one at a time.
capnp::MallocMessageBuilder start_frame();
void append_frame(std::string& out, capnp::MessageBuilder& frame);

// Requires a whole, aligned frame. Pointers that lead to the same bytes many times make it throw.
capnp::FlatArrayMessageReader open_frame(std::string_view frame);

// Cap'n Proto reports bad bytes by throwing, so the readers here report theirs in the same way, as
// an Error, and catch both at the top.
[[noreturn]] void reject(std::string field, std::string message);
Error broken_frame(const kj::Exception& exception);

template <class T>
T take(Result<T> result) {
  if (!result) throw Error(std::move(result).error());
  return *std::move(result);
}

// The model's enumerations have the schema's numbers.
template <class Enum, class WireEnum>
Enum from_wire(WireEnum value, Enum last, const char* field) {
  if (static_cast<unsigned>(value) > static_cast<unsigned>(last))
    reject(field, "has a value that this version does not know");
  return static_cast<Enum>(value);
}

inline std::string_view view_of(capnp::Text::Reader text) { return {text.begin(), text.size()}; }

// A view has no NUL after it, so it is copied into a text that was initialised to its size.
inline void fill(capnp::Text::Builder out, std::string_view text) {
  text.copy(out.begin(), text.size());
}

template <class Sized>
unsigned count_of(const Sized& items) {
  return static_cast<unsigned>(items.size());
}

}  // namespace sluice::protocol
