#pragma once

#include <capnp/any.h>

#include <string>

#include "storage/codec/layout.h"

// Writes described values in Cap'n Proto's encoding. Every change passes through here on the loop's
// thread, and the library's builders took twice the instructions for it, so the words are laid
// down directly. All reading is the library's, which keeps this honest.
namespace sluice::codec {

// A message of one segment in the standard stream framing, with `value` as its root.
void append_message(std::string& out, const Layout& layout, const void* value);

// For a part of a message that the library builds. Requires that `out` was just initialised.
void write_struct(const Layout& layout, const void* value, capnp::AnyStruct::Builder out);

}  // namespace sluice::codec
